import cupy

add_one = cupy.RawKernel('extern "C" __global__ void add_one(int* value) { ++*value; }', "add_one")
value = cupy.zeros(1, dtype=cupy.int32)
for _ in range(100):
    add_one((1,), (1,), (value,))
print("count add_one", value.get()[0])
