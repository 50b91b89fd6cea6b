"""The step that a GPU takes, against the plain one. A CPU shows all but the recording and the compiler's kernels."""

import pytest
import torch
from helpers import narrow, small_run
from torch.utils._python_dispatch import TorchDispatchMode

from renyinp import Notice, Run
from renyinp.applied.models import TrainedModel
from renyinp.training import capture, fast_gradients, products
from renyinp.training.capture import CapturedSteps
from renyinp.training.devices import computing_in
from renyinp.training.feed import Feed, TrainingBatch
from renyinp.training.loop import Stepper
from renyinp.training.padding import Shape, padded_shapes
from renyinp.training.scores import task_particles
from renyinp.training.scores.test_tasks import held_out_tasks, scores_by_task
from renyinp.training.stack import Stack
from renyinp.training.state import StackState

CPU = torch.device("cpu")
CUDA = torch.device("cuda")


def feed_of(stack, device=CPU):
    return Feed(stack.runs, [run.data.source("train") for run in stack.runs], stack.template, device)


def distance(found, expected):
    return ((found - expected).norm(dim=-1) / expected.norm(dim=-1)).max().item()


@pytest.fixture
def short_products_are_long(monkeypatch):
    monkeypatch.setattr(products, "_LEAST_TERMS", 8)
    monkeypatch.setattr(products, "_MANY_ROWS", 64)


@pytest.fixture
def traced_and_not_compiled(monkeypatch):
    graphs = []
    monkeypatch.setattr(fast_gradients, "_compile", lambda graph, inputs: graphs.append(graph) or graph)
    return graphs


def test_three_shapes_hold_the_papers_batches_with_a_third_less_padding():
    feed = feed_of(Stack([Run(model="cnp", data="rbf")], CPU))
    extents = [feed.extent(step) for step in range(feed.steps_a_block)]
    shapes = padded_shapes(extents, feed.slots(0), 3)
    taken = [next(shape for shape in [*shapes, feed.slots(0)] if shape.holds(extent)) for extent in extents]
    assert len(shapes) == 3 and taken.count(Shape(46, 46)) <= 5
    assert sum(map(sum, taken)) / len(taken) < 0.7 * 92


@pytest.mark.parametrize(
    ("rows", "terms", "columns"), [(8, 256, 8), (128, 16, 8), (2, 256, 8), (128, 3, 8), (8, 37, 8)]
)
@pytest.mark.parametrize(("fused", "bfloat16"), [(False, True), (True, False), (True, True)])
def test_each_rewritten_product_is_the_product(short_products_are_long, rows, terms, columns, fused, bfloat16):
    generator = torch.Generator().manual_seed(0)
    left, right = (torch.randn(3, *shape, generator=generator) for shape in [(rows, terms), (terms, columns)])
    with products.FastProducts(fused=fused, bfloat16=bfloat16):
        found = left @ right
    error = distance(found.flatten(), (left @ right).flatten())
    is_rounded = fused and bfloat16 and min(rows, terms) > 4 and max(rows, terms) >= 64
    assert found.dtype == torch.float32 and (1e-4 < error < 1e-2 if is_rounded else error < 1e-5)


def test_no_weights_gradient_is_one_long_sum():
    class Terms(TorchDispatchMode):
        longest = 0

        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            if function is torch.ops.aten.bmm.default:
                self.longest = max(self.longest, args[0].shape[-1])
            return function(*args, **kwargs or {})

    stack = Stack(Run(model="np", data="rbf", training={"steps": 1}).sweep(seeds=4), torch.device("meta"))
    batch = TrainingBatch.of([part.to("meta") for part in feed_of(stack).batch(0, Shape(48, 48)).tensors])
    with Terms() as terms, products.FastProducts():
        stack.losses_and_gradients(batch, torch.zeros(4, device="meta"))
    assert 256 <= terms.longest <= 32 * 16 * 96 // 128


@pytest.mark.parametrize("model", ["np", "tnpd", narrow("tnpd", noise=0)], ids=["np", "tnpd", "no noise"])
def test_a_trace_has_the_plain_gradients_on_other_batches_and_weights(
    short_products_are_long, traced_and_not_compiled, model
):
    stack = Stack(small_run(model).sweep([0.3, 1]), CPU)
    feed, shape = feed_of(stack), Shape(48, 48)
    traced = fast_gradients.fast_gradients(stack, feed.batch(0, shape), torch.zeros(2), compiled=True)
    stack.weights *= 1.1
    alphas = torch.tensor([0.3, 1.0])
    found, expected = traced(feed.batch(1, shape), alphas), stack.losses_and_gradients(feed.batch(1), alphas)
    assert traced != stack.losses_and_gradients and len(traced_and_not_compiled) == 1
    assert distance(found[0], expected[0]) < 1e-5 and distance(found[1], expected[1]) < 1e-4


def fails(*arguments):
    raise RuntimeError("no C compiler\nand much more")


def halves(stack, *arguments):
    return lambda *given: [part / 2 for part in stack.losses_and_gradients(*given)]


@pytest.mark.parametrize(("compiler", "note"), [(fails, r"failed \(no C compiler\), so"), (halves, "50% away")])
def test_a_step_that_fails_or_disagrees_gives_way_to_the_plain_one(monkeypatch, compiler, note):
    monkeypatch.setattr(fast_gradients, "_compiled", compiler)
    stack = Stack(small_run().sweep(seeds=2), CPU)
    with pytest.warns(Notice, match=note):
        chosen = fast_gradients.fast_gradients(stack, feed_of(stack).batch(0), torch.zeros(2), compiled=True)
    assert chosen == stack.losses_and_gradients


@pytest.mark.parametrize("optimiser", ["adam", "soap"])
def test_captured_steps_read_their_buffers_and_forget_their_warm_up(monkeypatch, optimiser):
    def record(work):
        work()
        return work

    monkeypatch.setattr(capture, "_STEPS_A_SHAPE", 8)
    runs, ends = small_run("tnpd", optimiser=optimiser, steps=16).sweep([0.3, "anneal"], seeds=2), []
    for is_captured in (False, True):
        state = StackState(runs, CPU)
        take_step = Stepper(state, lambda data, split: data.source(split))
        if is_captured:
            take_step.captured = CapturedSteps(state.step, take_step.feed, 0, record)
            assert len(take_step.captured.recordings) >= 3
        for _ in range(6):
            take_step()
        ends.append(state.step)
    plain, captured = ends
    assert captured.healthy_steps.tolist() == [6] * 4
    torch.testing.assert_close(captured.loss_sum, plain.loss_sum, rtol=1e-3, atol=0)
    moved = plain.stack.weights - Stack(runs, CPU).weights
    assert optimiser == "soap" or (captured.stack.weights - plain.stack.weights).abs().median() < 1e-3 * moved.std()


@pytest.mark.parametrize("level", ["highest", "high", "medium"])
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_precision_holds_inside_its_block_and_no_longer(level, precision):
    def switches():
        matmul, cudnn = torch.backends.cuda.matmul, torch.backends.cudnn
        return matmul.allow_tf32, cudnn.allow_tf32, matmul.fp32_precision, torch.get_float32_matmul_precision()

    with computing_in("float32", CUDA):
        torch.set_float32_matmul_precision(level)
        torch.backends.cudnn.allow_tf32 = level != "high"
        before = switches()
        with pytest.raises(KeyboardInterrupt), computing_in(precision, CUDA):
            inside = switches()
            raise KeyboardInterrupt
        assert inside[:2] == (precision != "float32",) * 2 and switches() == before


@pytest.mark.parametrize("model", ["np", "tnpd", "vnp"])
def test_no_tasks_score_depends_on_its_batch(monkeypatch, model):
    run = small_run(model)
    trained, tasks = TrainedModel(run, run.build(), 0, 0.0), held_out_tasks(run.data.source("test"), 12)
    together = scores_by_task(trained, tasks, 5, 0)
    assert distance(scores_by_task(trained, tasks, 5, 1).joint_ll, together.joint_ll) > 1e-4
    monkeypatch.setattr(task_particles, "CPU_POINTS", 100)
    torch.testing.assert_close(scores_by_task(trained, tasks, 5, 0), together, rtol=1e-5, atol=1e-5)


@pytest.mark.gpu
def test_a_gpu_gives_the_cpus_scores():
    run = small_run("tnpd")
    tasks = held_out_tasks(run.data.source("test"), 200)
    here, there = (scores_by_task(TrainedModel(run, run.build().to(at), 0, 0.0), tasks, 50, 0) for at in (CPU, CUDA))
    torch.testing.assert_close(here.target_ll, there.target_ll, rtol=1e-4, atol=1e-4)


@pytest.mark.gpu
def test_a_block_that_is_drawn_beside_training_is_the_one_drawn_in_turn():
    stack = Stack(small_run(steps=100_000).sweep(seeds=2), CUDA)
    ahead, fresh = feed_of(stack, CUDA), feed_of(stack, CUDA)
    ahead.batch(0)
    step = ahead.steps_a_block + 3
    torch.testing.assert_close(ahead.batch(step).tensors, fresh.batch(step).tensors, rtol=0, atol=0)


@pytest.mark.gpu
@pytest.mark.filterwarnings("error::renyinp.Notice")
def test_the_compiled_step_in_bfloat16_is_near_the_plain_one():
    stack = Stack(Run(model="np", data="rbf", training={"precision": "bfloat16"}).sweep([0.7, 1]), CUDA)
    feed, shape, alphas = feed_of(stack, CUDA), Shape(48, 48), torch.tensor([0.7, 1.0], device=CUDA)
    compiled = fast_gradients.fast_gradients(stack, feed.batch(0, shape), alphas, compiled=True)
    found, expected = compiled(feed.batch(1, shape), alphas)[1], stack.losses_and_gradients(feed.batch(1), alphas)[1]
    assert 1e-5 < distance(found, expected) < 0.02
