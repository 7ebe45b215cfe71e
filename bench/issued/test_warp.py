"""Walks short listings whose counts can be worked out on paper."""

import unittest

from count import parse
from values import ALL_LANES, LANES, Lost
from warp import Warp

BUFFER = range(1 << 36, (1 << 36) + 128)


def walk(*lines: str) -> tuple[int, int]:
    """The issued instructions and the guesses of a warp whose R0 is its lane, and whose R2 points to BUFFER."""
    text = "\n".join(line if line.endswith(":") else f"/*0000*/ {line} ;" for line in lines)
    code, labels = parse(f"\n.text.k:\n{text}", "k")
    warp = Warp(code, labels, {"R0": tuple(LANES), "R2": 0, "R3": BUFFER.start >> 32}, ALL_LANES, [BUFFER])
    return len(warp.walk()), warp.guesses


def loop_until(bound: str) -> list[str]:
    return ["again:", "IADD3 R1, R1, 0x1, RZ", f"ISETP.LT.U32.AND P0, PT, R1, {bound}, PT", "@P0 BRA `(again)"]


class Walks(unittest.TestCase):
    def test_a_loop_counts_each_round(self) -> None:
        self.assertEqual(walk(*loop_until("0xa"), "EXIT"), (10 * 3 + 1, 0))

    def test_a_warp_goes_round_until_its_last_lane_is_done_and_then_meets(self) -> None:
        lines = ["BSSY B0, `(end)", *loop_until("R0"), "BSYNC B0", "end:", "EXIT"]
        self.assertEqual(walk(*lines), (1 + 31 * 3 + 2, 0))

    def test_both_arms_count_only_where_lanes_part(self) -> None:
        arms = ["@P0 BRA `(other)", "NOP", "NOP", "NOP", "EXIT", "other:", "EXIT"]
        counts = [walk(f"ISETP.LT.U32.AND P0, PT, R0, {bound:#x}, PT", *arms)[0] for bound in (0, 5, 32)]
        self.assertEqual(counts, [2 + 4, 2 + 4 + 1, 2 + 1])

    def test_a_branch_on_data_is_a_guess_and_a_loop_on_data_is_refused(self) -> None:
        load = "LDG.E R4, desc[UR4][R2.64]"
        test = "ISETP.NE.AND P0, PT, R4, RZ, PT"
        self.assertEqual(walk(load, test, "@P0 BRA `(end)", "NOP", "end:", "EXIT"), (5, 1))
        with self.assertRaisesRegex(Lost, "depends on data"):
            walk(load, *loop_until("R4"), "EXIT")

    def test_an_access_outside_the_buffers_is_refused(self) -> None:
        def store(stride: int) -> tuple[int, int]:
            return walk(f"IMAD.WIDE.U32 R2, R0, {stride:#x}, R2", "STG.E desc[UR4][R2.64], RZ", "EXIT")

        self.assertEqual(store(4), (3, 0))
        with self.assertRaisesRegex(Lost, "outside the buffers"):
            store(8)
