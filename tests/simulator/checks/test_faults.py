"""Each fault detector fires on a faulty kernel, and stays quiet on its repaired twin."""

from harness import Driver, check, main

SHARED = ".shared .align 16 .b8 mem[256];"
SLOT = "mov.u32 a, mem; mad.lo.u32 b, %t, 4, a;\n"  # b is this thread's word


def case(name, body, error=None, message=None, grid=1, block=32, words=None, head=SHARED, **env):
    def run():
        cu = Driver()
        p = cu.alloc(1000, 0)
        cu.launch(cu.kernel(body, head), p, grid, block)
        (cu.fails(error) if error else cu).CtxSynchronize()
        if words:
            assert cu.read(p, len(words)) == words, cu.read(p, len(words))

    check(message, **env)(run, name)


case("global in bounds", "st.global.u32 [%out+996], 1;")
case(
    "global overrun",
    "setp.eq.u32 p, %t, 7;\n@p st.global.u32 [%out+1000], 1;",
    "ILLEGAL_ADDRESS",
    r"out-of-bounds global store.*offset 1000 in the 1000-byte.*kernel k.*"
    r"line 11: @p st.global.*block \(0,0,0\) thread \(7,0,0\)",
)
case("global underrun", "ld.global.u32 r, [%out+-4];", "ILLEGAL_ADDRESS", "offset -4")
case(
    "vector straddles the end",
    "ld.global.v4.u32 {r,a,b,c}, [%out+992];",
    "ILLEGAL_ADDRESS",
    "load of 16 bytes",
)
case(
    "shared overrun",
    SLOT + "st.shared.u32 [b], 1;",
    "ILLEGAL_ADDRESS",
    r"shared store.*thread \(64,",
    block=96,
)
case(
    "shared address used as generic", "mov.u64 d, mem; ld.u32 r, [d];", "ILLEGAL_ADDRESS", "not device memory"
)
case(
    "generic address used as shared",
    "cvta.shared.u64 d, mem; ld.shared.u32 r, [d];",
    "ILLEGAL_ADDRESS",
    "shared load",
)
case(
    "local overrun",
    ".local .align 4 .b8 v[16]; mov.u64 d, v; st.local.u32 [d+16], 1;",
    "ILLEGAL_ADDRESS",
    "local store",
)
case("misaligned global", "ld.global.u64 d, [%out+4];", "MISALIGNED_ADDRESS", "misaligned")
case("misaligned shared vector", "ld.shared.v4.u32 {r,a,b,c}, [mem+8];", "MISALIGNED_ADDRESS", "misaligned")
case("trap", "trap;", "LAUNCH_FAILED", "trap")
case(
    "lane outside its mask",
    "shfl.sync.idx.b32 r, %t, 0, 31, 0xffff;",
    "ILLEGAL_INSTRUCTION",
    "lane 16 is not in its member mask",
)
case(
    "mask names a lane that is at a barrier",
    "setp.lt.u32 p, %t, 16;\n@p bar.warp.sync -1;\nbar.sync 0;",
    "LAUNCH_TIMEOUT",
    "deadlock",
)
case(
    "mask names exited lanes",
    "setp.ge.u32 p, %t, 5; @p exit; vote.sync.ballot.b32 r, !p, -1; st.global.u32 [%out], r;",
    words=[31],
)
SPLIT = "setp.lt.u32 p, %t, 16; @p bra A;\n{0};\nbra B;\nA: {0};\nB: ret;"
case("barrier divergence", SPLIT.format("bar.sync 0"), "ILLEGAL_INSTRUCTION", "barrier divergence")
case("unaligned barrier may diverge", SPLIT.format("barrier.sync 0"))
case(
    "shuffle across branches",
    "setp.lt.u32 p, %t, 1; @p bra A; shfl.sync.bfly.b32 r, %t, 1, 31, -1; bra B;"
    "A: shfl.sync.bfly.b32 r, %t, 9, 31, -1; B: @p st.global.u32 [%out], r;",
    words=[9],
)
case("warps at different barriers", "shr.u32 r, %t, 5; bar.sync r;", "LAUNCH_TIMEOUT", "deadlock", block=64)
case(
    "named barrier with arrive",
    "setp.lt.u32 p, %t, 32; @p bra A; setp.ge.u32 q, %t, 64; @q exit; "
    "st.shared.u32 [mem], 5; bar.arrive 1, 64; exit;"
    "A: bar.sync 1, 64; ld.shared.u32 r, [mem]; st.global.u32 [%out], r;",
    block=96,
    words=[5],
    RACES=1,
)
case(
    "spin forever",
    "L: ld.relaxed.gpu.global.u32 r, [%out]; setp.eq.u32 p, r, 0; @p bra L;",
    "LAUNCH_TIMEOUT",
    "deadlock: every running warp spins",
)
case(
    "livelock",
    "mov.u32 r, 1; L: add.u32 r, r, 2; setp.ne.u32 p, r, 0; @p bra L;",
    "LAUNCH_TIMEOUT",
    "livelock",
    LIVELOCK="1M",
)
case(
    "lock within a warp",
    "L: atom.global.cas.b32 r, [%out], 0, 1; setp.ne.u32 p, r, 0; @p bra L;"
    "ld.volatile.global.u32 r, [%out+4]; add.u32 r, r, 1; "
    "st.volatile.global.u32 [%out+4], r; atom.global.exch.b32 r, [%out], 0;",
    grid=2,
    block=64,
    words=[0, 128],
)

# Block n waits for n - 1, where n is its index or a ticket.
CHAIN = (
    "{}; L: ld.acquire.gpu.global.u32 r, [%out]; setp.ne.u32 p, r, a; @p bra L; "
    "add.u32 r, r, 1; st.release.gpu.global.u32 [%out], r;"
)
BY_INDEX, BY_TICKET = CHAIN.format("mov.u32 a, %ctaid.x"), CHAIN.format("atom.global.add.u32 a, [%out+4], 1")
case("chain by block index, in order", BY_INDEX, grid=100, block=1, words=[100])
case(
    "chain by block index, seeded",
    BY_INDEX,
    "LAUNCH_TIMEOUT",
    "deadlock.*blocks have not started",
    grid=100,
    block=1,
    SEED=1,
)
case("chain by ticket, seeded", BY_TICKET, grid=100, block=1, words=[100], SEED=1)

SWAP = SLOT + "st.shared.u32 [b], %t;\n{};\nxor.b32 c, %t, {}; mad.lo.u32 c, c, 4, a; ld.shared.u32 r, [c];"
RACE = {"error": "LAUNCH_FAILED", "message": "shared-memory race", "RACES": 1, "block": 64}
case("race within a warp", SWAP.format("membar.cta", 1), **RACE)
case("warp barrier orders a warp", SWAP.format("bar.warp.sync -1", 1), RACES=1, block=64)
case("warp barrier does not order a block", SWAP.format("bar.warp.sync -1", 32), **RACE)
case("barrier orders a block", SWAP.format("bar.sync 0", 32), RACES=1, block=64)
case("write after read", SWAP.format("bar.sync 0", 32) + "st.shared.u32 [b], 99;", **RACE)
case("write after write", "st.shared.u32 [mem], %t;", **RACE)
case("equal writes are benign", "st.shared.u32 [mem], 3; ld.shared.u32 r, [mem];", RACES=1, block=64)
case(
    "neighbouring bytes do not race",
    "mov.u32 a, mem; add.u32 a, a, %t; st.shared.u8 [a], %t;",
    RACES=1,
    block=64,
)
case("atomics do not race", "atom.shared.add.u32 r, [mem], 1;", RACES=1, block=64)
case(
    "atomic before its counter is cleared",
    SLOT + "st.shared.u32 [b], 0; red.shared.add.u32 [mem], 1;",
    **RACE,
)
POLL = (
    "mov.u32 a, %ctaid.x; setp.eq.u32 p, a, 0; @p bra L; st.relaxed.gpu.global.u32 [%out], 1; exit;\n"
    "L: ld{}.global.u32 r, [%out]; setp.eq.u32 p, r, 0; @p bra L;"
)
case("weak poll", POLL.format(""), "LAUNCH_FAILED", "weak load.*ld.global", grid=2, RACES=1)
case("weak poll with a cache operator", POLL.format(".cg"), "LAUNCH_FAILED", "weak load", grid=2, RACES=1)
case(
    "weak poll that counts its trips",
    "mov.u32 c, 0;" + POLL.format("").replace("L: ", "L: add.u32 c, c, 1; "),
    "LAUNCH_FAILED",
    "weak load",
    grid=2,
    RACES=1,
)
case(
    "weak poll that never has to wait",
    "st.global.u32 [%out], 1;\nL: ld.global.u32 r, [%out]; setp.eq.u32 p, r, 0; @p bra L;",
    "LAUNCH_FAILED",
    "weak load",
    RACES=1,
)
case("relaxed poll", POLL.format(".relaxed.gpu"), grid=2, RACES=1)
case(
    "counted loop on one address is no poll",
    "mov.u32 a, 0; L: ld.global.u32 r, [%out]; add.u32 a, a, 1; setp.lt.u32 p, a, 999; @p bra L;",
    RACES=1,
)
case(
    "pointer chase is no poll",
    "mov.u64 d, %out; L: ld.global.u64 d, [d]; setp.ne.u64 p, d, 0; @p bra L;",
    RACES=1,
)

COPY = (
    "st.shared.u32 [mem], 1; st.global.u32 [%out+16], 2; "
    "cp.async.ca.shared.global [mem], [%out+16], 4; cp.async.commit_group;"
    "{} ld.shared.u32 r, [mem]; st.global.u32 [%out], r;"
)
case("cp.async lands at the wait", COPY.format("cp.async.wait_group 0;"), block=1, words=[2])
case("cp.async without a wait is stale", COPY.format(""), block=1, words=[1])
case(
    "bulk copy through an mbarrier",
    "st.global.u32 [%out+60], 7; setp.eq.u32 p, %t, 40; @p mbarrier.init.shared.b64 [mem+128], 1; bar.sync 0;"
    "@p mbarrier.arrive.expect_tx.shared.b64 _, [mem+128], 64;"
    "@p cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [mem], [%out], 64, [mem+128];"
    "L: mbarrier.try_wait.parity.shared.b64 q, [mem+128], 0; @!q bra L; "
    "ld.shared.u32 r, [mem+60]; st.global.u32 [%out], r;",
    block=64,
    words=[7],
    RACES=1,
)

main()
