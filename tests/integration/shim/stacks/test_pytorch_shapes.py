"""Shapes and arithmetic, against torch.profiler and PyTorch's FLOP counter."""

from ast import literal_eval

from pytorch_scenarios import Run, each_pytorch

pytestmark = each_pytorch


def without_scalars(shapes):
    while shapes and shapes[-1] == []:
        shapes = shapes[:-1]
    return shapes


def test_shapes_and_flops_are_pytorchs_own(work, release):
    run = Run(work, release, "pytorch_shapes.py", "", CLPROF_SHAPES=1)
    cases = [key.removeprefix("flops of ") for key in run.own if key.startswith("flops of ")]
    assert len(cases) == 7
    for case in cases:
        rows = [row for row in run.rows if row["range"] == case]
        span = ("--from", rows[0]["start_ns"] + "ns", "--until", rows[-1]["end_ns"] + "ns")
        table = work.json("summary", *work.logs(), "--by", "shapes", *span)["rows"]
        assert sum(row["flops"] or 0 for row in table) == int(run.own[f"flops of {case}"]), case
        theirs = [(name, without_scalars(each)) for name, each in literal_eval(run.own[f"shapes of {case}"])]
        for row in rows:
            assert (row["operator"].split(" > ")[-1], without_scalars(literal_eval(row["shapes"]))) in theirs

    table = {row["name"]: row for row in work.csv("summary", *work.logs(), "--by", "shapes")}
    product = table["aten::mm [[3, 5], [5, 7]]"]
    assert int(product["flops"]) == 2 * 3 * 5 * 7 * int(product["calls"])
    assert float(product["flops_per_second"]) == 2 * 3 * 5 * 7 / 1e-6


def test_shapes_are_off_by_default(work, release):
    run = Run(work, release, "pytorch_shapes.py", "")
    assert {row["shapes"] for row in run.rows} == {""}
    assert "CLPROF_SHAPES" in work.clprof("summary", "--by", "shapes").stderr
