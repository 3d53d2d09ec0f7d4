"""Makes the models of one effort from a sensor's frames."""

from dataclasses import dataclass

from cbic._frames import crop_to, stack_runs
from cbic._library import Library
from cbic._model import Model
from cbic._native import EFFORT_CODES, Array, lib
from cbic._recipes import EARLIER_PLANES, Search, new_model
from cbic._training import study, train


@dataclass(frozen=True)
class Schedule:
    """How many samples to walk, examples to keep, and examples to show in all."""

    samples: int
    examples: int
    presentations: int


@dataclass(frozen=True)
class Plan:
    effort: str
    search: Search
    index_slots: int
    axes: str | None
    schedule: Schedule
    learns_stacks: bool = True


def builtin_models(effort: str, earlier: int | None = None) -> list[Model]:
    return [
        model
        for model in Model.all_in(Library.builtin())
        if model.header.effort == EFFORT_CODES[effort]
        and earlier in (None, model.header.earlier_planes)
    ]


def _used(model: Model, use: int) -> Model:
    model.header.use = use
    return model


def learn_models(frames: list[Array], plan: Plan) -> tuple[list[Model], Array]:
    """Models for every kind of plane, whether the frames have it or not; and the index."""
    schedule, has_index = plan.schedule, plan.search is Search.LIBRARY
    fresh = [new_model(plan.effort, n, plan.search, plan.index_slots) for n in EARLIER_PLANES]
    walked = frames if has_index else crop_to(frames, schedule.samples)
    # Examples with search are longer, and frames of several planes fill several models.
    has_planes = any(frame.ndim > 2 for frame in frames)
    capacity = schedule.examples // (1 + has_planes + (plan.search is not Search.NONE))
    examples, index = study(fresh, walked, plan.axes, capacity)
    # With fewer, the built-in mixer is the better one; but it cannot use an index.
    least_examples = 1 << (11 if has_index else 14)

    has_own_planes = [len(found) >= least_examples for found in examples]
    if plan.learns_stacks and not has_index and not any(has_own_planes[1:]):
        # Frames will be stacked, or coded against the one before.
        stacks = crop_to(stack_runs(frames), schedule.samples)
        examples[1:] = study(fresh, stacks, "ZYX", capacity // 4)[0][1:]

    models = []
    for earlier, model in enumerate(fresh):
        searching, plain = builtin_models(plan.effort, earlier)
        if len(examples[earlier]) >= least_examples:
            share = sum(has_own_planes) if has_own_planes[earlier] else 8
            train(model, examples[earlier], schedule.presentations // share)
            chosen = [model]
            if earlier and not has_own_planes[earlier] and not model.header.learning_rate:
                # It has never seen a plane follow the last closely, and cannot adapt.
                chosen.insert(0, _used(plain, lib.CBIC_USE_IF_CLOSE))
            if plan.search is Search.NONE:
                # Only search can skip flat areas, and pixels that repeat the plane before.
                chosen.insert(0, _used(searching, lib.CBIC_USE_IF_UNCHANGED))
        elif earlier and has_index and has_own_planes[0]:
            # The index is worth more than an earlier plane that is merely alike.
            chosen = [_used(searching, lib.CBIC_USE_IF_UNCHANGED)]
        else:
            chosen = [searching, plain]
        for each in chosen:
            each.header.must_help = bool(earlier) and not has_own_planes[earlier]
        models += chosen
    return models, index
