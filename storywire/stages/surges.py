"""When a story's coverage has jumped against its own rate and the stream's."""

from storywire.stages.desk_state import DeskState
from storywire.stages.story import StoryState

_LEAST_STRENGTH = 6
_JUMP = 3.0
_BASELINE_EPOCHS = 4
_USUAL_MEMORY = 0.995


def note_coverage(desk: DeskState, story: StoryState, outlet: str, epoch: int, cap: int) -> bool:
    """Count a timely article that has just joined. True if its story has begun to surge."""
    if desk.first_outlet is None:
        desk.first_outlet = outlet
    desk.many_outlets |= outlet != desk.first_outlet
    if desk.many_outlets and outlet and story.coverage.get(epoch, {}).get(outlet, 0) > cap:
        return False
    desk.volumes[epoch] = desk.volumes.get(epoch, 0) + 1
    if len(desk.volumes) > 2 * _BASELINE_EPOCHS:
        del desk.volumes[min(desk.volumes)]
    # Articles over story-epochs: the strength that a story usually has in an epoch.
    strength = _strength(desk, story, epoch)
    share = _USUAL_MEMORY / desk.usual_strength + (1 - _USUAL_MEMORY) * (strength == 1)
    desk.usual_strength = 1 / max(share, 1e-3)

    recently = story.surged_in is not None and epoch - story.surged_in < 2
    if recently or strength < max(_LEAST_STRENGTH, _JUMP * desk.usual_strength):
        return False
    before = range(epoch - _BASELINE_EPOCHS, epoch)
    own = max(_strength(desk, story, past) for past in before)
    # When the whole stream is busier than before, every story's count rises with it.
    busiest = max(desk.volumes.get(past, 0) for past in before)
    busier = max(desk.volumes.get(epoch, 0) / busiest, 1.0) if busiest else 1.0
    if strength < _JUMP * own * min(busier, _JUMP):
        return False
    story.surged_in = epoch
    return True


def _strength(desk: DeskState, story: StoryState, epoch: int) -> int:
    if desk.many_outlets:
        return story.strength.get(epoch, 0)
    return sum(story.coverage.get(epoch, {}).values())  # a cap would silence a one-source desk
