import jax
import numpy

add_one = jax.jit(lambda values: values + 1)
values = jax.device_put(numpy.zeros(1024, numpy.float32), jax.devices("gpu")[0])
for _ in range(100):
    values = add_one(values)
print("count kernel", int(numpy.asarray(values)[0]))
