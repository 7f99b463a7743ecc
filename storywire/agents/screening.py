"""What the entity agent checks that depends on the cluster, not on the article."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from storywire.errors import StorywireError
from storywire.records.internal import Input, Output, rejection_of
from storywire.records.public import Rejection
from storywire.streams.layout import Source

_HEADROOM = 20_000  # bytes, for Kafka's framing and for what later stages add
_MOST_GROWTH = 40  # of an article, once its terms and names are added
_FIRST_RECORDS = 20
_NEARLY_ALL = 0.9


def fitted(record: Input, output: Output, largest_record: int) -> Output:
    """The output if the topics take its size, or else a rejection that is cut to fit."""
    room = largest_record - _HEADROOM
    if _MOST_GROWTH * (len(record.value or b"") + len(record.key or b"") + 100) < room:
        return output
    if len(msgspec.json.encode(output.value)) + len(output.key or b"") <= room:
        return output
    reason = f"with its terms it is larger than the topics' max.message.bytes, {largest_record:,}"
    if isinstance(output.value, Rejection):
        reason = output.value.reason
    return rejection_of(record, reason, room * 7 // 10)  # base64 adds a third


class FirstRecords:
    """Notices a topic of the user's that is being misread, before all of it is rejected."""

    def __init__(self, source: Source, accepted: int) -> None:
        self._source, self._is_sound = source, accepted >= _FIRST_RECORDS
        self._read, self._reasons = 0, Counter[str]()

    def check(self, outputs: Sequence[Output]) -> None:
        if self._is_sound:
            return
        self._read += len(outputs)
        self._reasons.update(
            one.value.reason for one in outputs if isinstance(one.value, Rejection)
        )
        rejected = self._reasons.total()
        if self._read >= _FIRST_RECORDS and rejected >= _NEARLY_ALL * self._read:
            raise StorywireError(
                f"{rejected} of the first {self._read} records of {self._source} are not articles: "
                f"{self._reasons.most_common(1)[0][0]}. Check field_map, or set "
                "check_first_records=false to reject them and go on."
            )
        self._is_sound = self._read - rejected >= _FIRST_RECORDS
