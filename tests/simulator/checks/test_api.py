"""The driver refuses what the real one refuses, and its counters match hand counts."""

import ctypes
import json
import os
import tempfile
import threading

from harness import Driver, byref, check, main, module_text, u64

INCREMENT = "red.global.add.u32 [%out], 1;"


@check()
def needs_init_and_context():
    cu = Driver(False)
    cu.fails("NOT_INITIALIZED").new("DeviceGetCount")
    cu.Init(0)
    cu.fails("INVALID_CONTEXT").alloc(4)
    cu = Driver()
    seen = []
    other = threading.Thread(target=lambda: seen.append(cu.fails("INVALID_CONTEXT").alloc(4)))
    other.start(), other.join()
    assert seen
    cu.DevicePrimaryCtxRelease_v2(0)
    cu.fails("CONTEXT_IS_DESTROYED").alloc(4)


@check(DEVICES=0)
def no_device():
    Driver(False).fails("NO_DEVICE").Init(0)


@check("cuMemAlloc is the legacy symbol")
def legacy_symbols_and_lookup():
    cu = Driver()
    cu.fails("INVALID_CONTEXT").new("MemAlloc", 4)
    for name, version, actual in (
        ("MemAlloc", 12000, "MemAlloc_v2"),
        ("MemAlloc", 3000, "MemAlloc"),
        ("Init", 12000, "Init"),
        ("CtxSynchronize", 12000, "CtxSynchronize"),
        ("CtxSynchronize", 13000, "CtxSynchronize_v2"),
    ):
        p = ctypes.c_void_p()
        cu.GetProcAddress_v2(b"cu" + name.encode(), byref(p), version, u64(0), None)
        assert p.value == ctypes.cast(getattr(cu.lib, "cu" + actual), ctypes.c_void_p).value, name


@check(MEM="1M")
def memory_rules():
    cu = Driver()
    p = cu.alloc(64)
    assert all(cu.read(p, 16))
    cu.fails("INVALID_VALUE").read(p, 17)
    cu.fails("INVALID_VALUE").alloc(0)
    cu.fails("OUT_OF_MEMORY").alloc(1 << 20)
    cu.fails("INVALID_VALUE").MemFree_v2(u64(p.value + 4))
    if (pid := os.fork()) == 0:
        ctypes.string_at(p.value, 1)
        os._exit(0)
    assert os.WIFSIGNALED(os.waitpid(pid, 0)[1]), "the host could read a device pointer"
    cu.MemFree_v2(p)
    cu.fails("INVALID_VALUE").MemFree_v2(p)


@check("freed or never allocated")
def faults_are_sticky():
    cu = Driver()
    p = cu.alloc(4)
    cu.MemFree_v2(p)
    cu.launch(cu.kernel(INCREMENT), p)
    cu.fails("ILLEGAL_ADDRESS").StreamSynchronize(None)
    cu.fails("ILLEGAL_ADDRESS").alloc(4)
    cu.DevicePrimaryCtxReset_v2(0)
    Driver().alloc(4)


@check()
def launch_limits():
    cu = Driver()
    p, f, bad = cu.alloc(4, 0), cu.kernel(INCREMENT, directives=".maxntid 64"), cu.fails("INVALID_VALUE")
    bad.launch(f, p, block=65)
    bad.launch(f, p, grid=0)
    bad.launch(f, p, shared=49153)
    bad.FuncSetAttribute(f, 8, 228 << 10)
    cu.FuncSetAttribute(f, 8, 227 << 10)
    cu.launch(f, p, shared=227 << 10)
    bad.launch(cu.kernel(INCREMENT, directives=".reqntid 64"), p, block=32)
    assert cu.new("OccupancyMaxActiveBlocksPerMultiprocessor", f, 64, u64(100 << 10)).value == 2
    size = u64(8)
    cu.LaunchKernel(
        f,
        1,
        1,
        1,
        1,
        1,
        1,
        0,
        None,
        None,
        (ctypes.c_void_p * 5)(1, ctypes.addressof(p), 2, ctypes.addressof(size), 0),
    )
    assert cu.read(p, 1) == [33]
    cu.fails("COOPERATIVE_LAUNCH_TOO_LARGE").LaunchCooperativeKernel(
        f, 9999, 1, 1, 64, 1, 1, 0, None, (ctypes.c_void_p * 1)(ctypes.addressof(p))
    )


@check(toolchain=True)
def too_many_registers():
    cu = Driver()
    f = cu.kernel(
        ".reg .b32 v<100>;"
        + "".join(
            f"{op};\n"
            for form in ("ld.volatile.global.u32 v{0}, [%out]", "st.volatile.global.u32 [%out], v{0}")
            for op in map(form.format, range(100))
        )
    )
    assert cu.new("FuncGetAttribute", 4, f).value > 100
    cu.fails("LAUNCH_OUT_OF_RESOURCES").launch(f, cu.alloc(4), block=1024)


def load_log(cu, text):
    log = ctypes.create_string_buffer(999)
    cu.new(
        "ModuleLoadDataEx",
        text.encode(),
        2,
        (ctypes.c_int * 2)(5, 6),
        (ctypes.c_void_p * 2)(ctypes.addressof(log), 999),
    )
    return log.value.decode()


@check(toolchain=True, SM=75)
def ptxas_judges_modules():
    bad = Driver().fails("INVALID_PTX")
    load_log(bad, module_text("", target=80))
    assert "requires .target sm_80" in load_log(bad, module_text("redux.sync.add.u32 r, %t, -1;"))


@check()
def unsupported_instruction_is_named():
    bad = Driver().fails("INVALID_PTX")
    assert "line 10: unsupported instruction 'vadd.u32.u32.u32'" in load_log(
        bad, module_text("vadd.u32.u32.u32 r, a, b;")
    )
    assert "modifier .bogus" in load_log(bad, module_text("add.bogus.u32 r, a, b;"))
    assert "wrong size" in load_log(bad, module_text("add.u32 r, a, d;"))


@check(QUIET=1)
def damaged_text_never_crashes():
    cu, text = (
        Driver(),
        module_text(
            "L: shfl.sync.up.b32 r|p, a, 1, 0, -1; @p bra L; st.shared.v2.u32 [m+4], {a, b};",
            ".shared .b8 m[8];",
        ),
    )
    for at in range(len(text)):
        for damaged in (
            text[:at],
            text[:at] + text[at + 1 :],
            text[:at] + text[at + 3 :],
            text[:at] + "{" + text[at:],
            text[:at] + "," + text[at:],
        ):
            cu.lib.cuModuleLoadData(byref(u64()), damaged.encode())


@check(DRIVER_VERSION=11080)
def old_driver():
    load_log(Driver().fails("UNSUPPORTED_PTX_VERSION"), module_text(""))


@check()
def linker_and_globals():
    cu = Driver()
    text = module_text(
        "ld.const.u32 r, [table+4]; st.global.u32 [sink], r;",
        ".const .u32 table[2] = {5, 6}; .global .u32 sink;",
    ).encode()
    state, image, size = u64(), ctypes.c_void_p(), u64()
    cu.LinkCreate_v2(0, None, None, byref(state))
    cu.LinkAddData_v2(state, 1, text, u64(len(text) + 1), b"k", 0, None, None)
    cu.LinkComplete(state, byref(image), byref(size))
    saved = ctypes.string_at(image, size.value)
    cu.LinkDestroy(state)
    cu.fails("INVALID_IMAGE").new("ModuleLoadData", saved[:-9])
    m = cu.new("ModuleLoadData", saved)
    cu.fails("NOT_FOUND").new("ModuleGetFunction", m, b"other")
    f = cu.new("ModuleGetFunction", m, b"k")
    cu.launch(f, u64())
    assert cu.read(cu.new("ModuleGetGlobal_v2", None, m, b"sink"), 1) == [6]
    cu.ModuleUnload(m)
    cu.fails("INVALID_HANDLE").launch(f, u64())


@check()
def capture_and_replay():
    cu = Driver()
    p, f, s, graph = cu.alloc(4, 0), cu.kernel(INCREMENT), cu.new("StreamCreate", 0), u64()
    cu.StreamBeginCapture_v2(s, 0)
    cu.launch(f, p, stream=s)
    scratch = cu.new("MemAllocAsync", u64(4), s)
    cu.launch(f, scratch, stream=s)
    cu.MemFreeAsync(scratch, s)
    cu.StreamEndCapture(s, byref(graph))
    assert cu.read(p, 1) == [0]
    runnable = cu.new("GraphInstantiateWithFlags", graph, u64(0))
    cu.GraphDestroy(graph)
    cu.GraphLaunch(runnable, s), cu.GraphLaunch(runnable, s)
    assert cu.read(p, 1) == [64]

    refused = cu.fails("STREAM_CAPTURE_UNSUPPORTED")
    for misuse in (
        lambda: refused.alloc(4),
        lambda: refused.StreamSynchronize(s),
        refused.CtxSynchronize,
        lambda: cu.fails("STREAM_CAPTURE_IMPLICIT").read(p, 1),
    ):
        cu.StreamBeginCapture_v2(s, 0)
        misuse()
        cu.fails("STREAM_CAPTURE_INVALIDATED").StreamEndCapture(s, byref(graph))

    side, event = cu.new("StreamCreate", 0), cu.new("EventCreate", 0)
    for rejoin in (True, False):
        cu.StreamBeginCapture_v2(s, 0)
        cu.EventRecord(event, s), cu.StreamWaitEvent(side, event, 0)
        cu.launch(f, p, stream=side)
        if rejoin:
            cu.EventRecord(event, side), cu.StreamWaitEvent(s, event, 0)
        (cu if rejoin else cu.fails("STREAM_CAPTURE_UNJOINED")).StreamEndCapture(s, byref(graph))


@check()
def threads_share_a_context():
    cu = Driver()
    p, f = cu.alloc(4, 0), cu.kernel(INCREMENT)
    workers = [
        threading.Thread(
            target=lambda: [cu.CtxPushCurrent_v2(cu.context)] + [cu.launch(f, p) for _ in range(200)]
        )
        for _ in range(4)
    ]
    [w.start() for w in workers], [w.join() for w in workers]
    assert cu.read(p, 1) == [4 * 200 * 32]


@check("leaked 7 bytes of device memory", FAIL="cuMemAlloc:2", LEAKS=1)
def injection_and_leaks():
    cu = Driver()
    cu.MemFree_v2(cu.alloc(5))
    cu.fails("OUT_OF_MEMORY").alloc(6)
    cu.alloc(7)


def counters(body, head="", size=1 << 16, **launch):
    with tempfile.NamedTemporaryFile("r") as stats:
        os.environ["PTXSIM_STATS"] = stats.name
        cu = Driver()
        cu.launch(cu.kernel(body, head), cu.alloc(size, 0), **launch)
        return json.loads(stats.readlines()[-1])


@check()
def counters_match_hand_counts():
    c = counters(
        """mul.wide.u32 d, %t, 4; add.u64 d, d, %out; ld.global.u32 r, [d]; ld.global.u32 r, [d+4];
                    mul.wide.u32 d, %t, 64; add.u64 d, d, %out; st.global.u32 [d], r;
                    mov.u32 a, m; mad.lo.u32 b, %t, 4, a; st.shared.u32 [b], r;
                    mad.lo.u32 b, %t, 128, a; ld.shared.u32 r, [b]; ld.shared.u32 r, [a];
                    mad.lo.u32 b, %t, 16, a; ld.shared.v4.u32 {r,c,_,_}, [b];
                    red.shared.add.u32 [a], 1; bar.sync 0;""",
        ".shared .align 16 .b8 m[4096];",
    )
    want = {
        "warp_instructions": 19,
        "global_load_sectors": 4 + 5,
        "distinct_sectors_read": 5,
        "global_store_sectors": 32,
        "distinct_sectors_written": 32,
        "shared_wavefronts": 1 + 32 + 1 + 4 + 32,
        "shared_atomic_wavefronts": 32,
        "shared_same_address_wavefronts": 31,
        "barriers": 1,
    }
    assert {k: c[k] for k in want} == want, c


@check()
def reconverges_after_an_out_of_line_block():
    c = counters(
        "setp.eq.u32 p, %t, 3; @p bra COLD; JOIN: activemask.b32 r; setp.ne.u32 q, r, -1; "
        "@q trap; ret; COLD: mov.u32 a, 1; bra JOIN;"
    )
    assert c["warp_instructions"] == 10, c


@check(toolchain=True)
def sass_estimate_survives_unrolling_and_hoisting():
    """However ptxas reshapes the loop, 1024 loads must issue, and the invariant product only once."""
    with tempfile.NamedTemporaryFile("r") as profile:
        os.environ["PTXSIM_PROFILE"] = profile.name
        c = counters(
            """.reg .b32 v; mov.u32 c, %ntid.x; shl.b32 c, c, 5; mov.u32 a, 0; mov.u32 b, 0; mov.u64 d, %out;
                        L:
                        .loc 1 7 0
                        ld.global.u32 r, [d];
                        mul.hi.u32 v, %t, %t;
                        xor.b32 r, r, v;
                        .loc 1 8 0
                        add.u32 b, b, r;
                        add.u64 d, d, 4;
                        add.u32 a, a, 1;
                        setp.lt.s32 p, a, c;
                        @p bra L;
                        st.global.u32 [%out], b;""",
            '.file 1 "a.c"',
        )
        sass = [line.split() for line in profile if line.startswith("sass")]
    loads, products = (
        [int(w[1]) for w in sass if any(x.startswith(op) for x in w[4:6])] for op in ("LDG", "IMAD.HI")
    )
    assert len(loads) > 1, loads
    assert 1024 <= sum(loads) <= 1040, loads
    assert 1 <= sum(products) <= 4, products
    assert 2048 < c["sass_warp_instructions"] < 5000, c  # ptxas 13.0: 256 trips of 17, and 26 outside


def loop_estimate(body, low, high):
    """1024 trips of a loop that tests at its top, as a simple emitter writes it, cost this much each."""

    def check():
        text = f"""mov.u32 c, %ntid.x; add.u32 c, c, 992; mov.u32 a, 0; mov.u32 b, %t;
                   L: setp.ge.u32 p, a, c; @p bra E; {body} add.u32 a, a, 1; bra L;
                   E: st.global.u32 [%out], b;"""
        c = counters(text.replace(";", ";\n"))
        assert low < c["sass_warp_instructions"] / 1024 < high, c

    return check


# ptxas 13.0 makes these 30 instructions for four trips, 10 for four, and 9 with a call of 58.
check(toolchain=True)(
    loop_estimate(
        """add.u32 r, a, %t; setp.lt.u32 q, r, 900; @!q bra J;
                        mul.wide.u32 d, a, 4; add.u64 x, %out, d; ld.global.u32 r, [x];
                        add.u32 b, b, r; J:""",
        6,
        10,
    ),
    "sass_estimate_of_an_unrolled_guarded_load",
)
check(toolchain=True)(
    loop_estimate("mad.lo.u32 b, b, b, a;", 2, 4), "sass_estimate_of_an_unrolled_one_line_loop"
)
check(toolchain=True)(
    loop_estimate(
        "add.u32 r, a, 3; cvt.u64.u32 x, r; mul.wide.u32 y, b, b; div.u64 d, y, x; cvt.u32.u64 b, d;", 50, 90
    ),
    "sass_estimate_includes_the_division_subroutine",
)

# A network of 64-bit compare-exchanges: ptxas 13.0 makes six instructions of each.
EXCHANGE = "setp.gt.s64 q, {0}, {1}; selp.b64 w, {1}, {0}, q; selp.b64 {1}, {0}, {1}, q; mov.b64 {0}, w;"
check(toolchain=True)(
    loop_estimate(
        '.pragma "nounroll"; { .reg .b64 w; mul.wide.u32 x, a, b; mul.wide.u32 y, b, b; mul.wide.u32 d, a, a;'
        + "".join(EXCHANGE.format(*pair) for pair in ("xy", "yd", "dx") * 5)
        + "mad.lo.u64 x, x, y, d; shr.u64 x, x, 7; cvt.u32.u64 b, x; }",
        90,
        115,
    ),
    "sass_estimate_counts_both_halves_of_a_64_bit_select",
)


@check("unsupported array indexing")
def array_indexing_is_refused_by_name():
    cu = Driver()
    cu.fails("INVALID_PTX").new(
        "ModuleLoadData", module_text("ld.shared.u32 r, m[1];", ".shared .u32 m[2];").encode()
    )


@check("a launch of it is pending", DEFER=1)
def deferred_work_runs_only_when_it_is_awaited():
    cu = Driver()
    module = cu.new("ModuleLoadData", module_text(INCREMENT).encode())
    p, f, done = cu.alloc(4, 0), cu.new("ModuleGetFunction", module, b"k"), cu.new("EventCreate", 0)
    first, second = cu.new("StreamCreate", 1), cu.new("StreamCreate", 1)
    cu.CtxSynchronize()
    cu.launch(f, p, stream=first), cu.EventRecord(done, first), cu.launch(f, p, stream=first)
    cu.fails("NOT_READY").EventQuery(done)
    assert cu.read(p, 1) == [0]
    cu.StreamWaitEvent(second, done, 0), cu.StreamSynchronize(second)
    assert cu.read(p, 1) == [32]
    cu.fails("ILLEGAL_STATE").ModuleUnload(module)
    cu.StreamSynchronize(first), cu.ModuleUnload(module)
    assert cu.read(p, 1) == [64]


@check()
def waiting_for_the_context_spoils_the_capture_of_another_thread():
    cu = Driver()
    s, relaxed = cu.new("StreamCreate", 1), 2
    cu.StreamBeginCapture_v2(s, relaxed)
    other = threading.Thread(target=lambda: Driver().fails("STREAM_CAPTURE_UNSUPPORTED").CtxSynchronize())
    other.start(), other.join()
    cu.fails("STREAM_CAPTURE_INVALIDATED").StreamEndCapture(s, byref(u64()))


@check()
def a_green_context_holds_only_its_share():
    cu = Driver()
    p, f = cu.alloc(4, 0), cu.kernel(INCREMENT)
    whole, part = ctypes.create_string_buffer(144), ctypes.create_string_buffer(144)
    cu.DeviceGetDevResource(0, whole, 1)
    cu.DevSmResourceSplitByCount(part, byref(ctypes.c_uint(1)), whole, None, 0, 8)
    green = cu.new("GreenCtxCreate", cu.new("DevResourceGenerateDesc", part, 1), 0, 1)
    s, params = cu.new("GreenCtxStreamCreate", green, 1, 0), (ctypes.c_void_p * 1)(ctypes.addressof(p))
    cu.LaunchCooperativeKernel(f, 16, 1, 1, 1024, 1, 1, 0, s, params)
    cu.LaunchCooperativeKernel(f, 17, 1, 1, 1024, 1, 1, 0, None, params)
    too_large = cu.fails("COOPERATIVE_LAUNCH_TOO_LARGE")
    too_large.LaunchCooperativeKernel(f, 17, 1, 1, 1024, 1, 1, 0, s, params)
    cu.CtxPushCurrent_v2(cu.new("CtxFromGreenCtx", green))
    too_large.LaunchCooperativeKernel(f, 17, 1, 1, 1024, 1, 1, 0, None, params)
    assert cu.new("DeviceGetAttribute", 16, 0).value == 132


main()
