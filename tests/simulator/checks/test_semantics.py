"""Edge cases of instruction semantics: a table worked out from the PTX ISA, and a comparison with
the values that ptxas computes when it folds constants."""

import ctypes
import random
import re
import subprocess
import tempfile
from pathlib import Path

from harness import Driver, check, main

NAN, INF, ONE, MINUS_ZERO = "0f7FC00000", "0f7F800000", "0f3F800000", "0f80000000"

# Code that leaves its result in r, d (64 bits), h (16 bits) or p, and that result in thread 5.
CASES = [
    ("r", "shl.b32 r, 1, 32", 0),
    ("r", "shr.u32 r, -1, 32", 0),
    ("r", "shr.s32 r, -2, 99", -1),
    ("d", "shl.b64 d, 1, 64", 0),
    ("d", "shl.b64 d, 1, 63", 1 << 63),
    ("h", "shr.s16 h, 0x8000, 16", -1),
    ("h", "add.u16 h, 0xffff, 2; shr.u16 h, h, 1", 0),
    ("r", "bfe.u32 r, -1, 4, 0", 0),
    ("r", "bfe.u32 r, -1, 28, 8", 15),
    ("r", "bfe.u32 r, -1, 32, 8", 0),
    ("r", "bfe.s32 r, 0x80, 4, 4", -8),
    ("r", "bfe.s32 r, 0x80000000, 40, 4", -1),
    ("r", "bfe.u32 r, -1, 0, 32", -1),
    ("d", "bfe.u64 d, -1, 60, 8", 15),
    ("r", "mov.u32 a, 260; bfe.u32 r, 0xab, a, 4", 10),
    ("r", "bfi.b32 r, -1, 0, 28, 8", 0xF0000000),
    ("r", "bfi.b32 r, -1, 5, 32, 8", 5),
    ("r", "bfi.b32 r, -1, 5, 4, 0", 5),
    ("r", "bfind.u32 r, 0", -1),
    ("r", "bfind.s32 r, -1", -1),
    ("r", "bfind.s32 r, -9", 3),
    ("r", "bfind.shiftamt.u64 r, 1", 63),
    ("r", "clz.b32 r, 0", 32),
    ("r", "clz.b64 r, 1", 63),
    ("r", "brev.b32 r, 6", 0x60000000),
    ("r", "prmt.b32 r, 0x33221180, 0x77665544, 0x7480", 0x7744FF80),
    ("r", "prmt.b32.b4e r, 0x33221100, 0x77665544, 0", 0x55667700),
    ("r", "lop3.b32 r, 0xf0, 0xcc, 0xaa, 0x1b", 0xFFFFFF1B),
    ("r", "shf.l.clamp.b32 r, 1, 2, 40", 1),
    ("r", "shf.r.wrap.b32 r, 2, 1, 33", 0x80000001),
    ("r", "fns.b32 r, 0xaaaaaaaa, 3, 1", 3),
    ("r", "fns.b32 r, 0xaaaaaaaa, 2, -1", 1),
    ("r", "fns.b32 r, 1, 0, 2", -1),
    ("r", "bmsk.clamp.b32 r, 4, 40", 0xFFFFFFF0),
    ("r", "bmsk.wrap.b32 r, 1, 2", 6),
    ("r", "bmsk.clamp.b32 r, 32, 1", 0),
    ("r", "szext.wrap.s32 r, 0x80, 8", -128),
    ("r", "szext.clamp.u32 r, -1, 40", -1),
    ("r", "szext.wrap.u32 r, -1, 0", 0),
    ("r", "mul.hi.s32 r, -1, 1", -1),
    ("d", "mul.hi.u64 d, -1, -1", -2),
    ("d", "mul.wide.s32 d, -2, 3", -6),
    ("r", "mul.wide.u16 r, 0xffff, 0xffff", 0xFFFE0001),
    ("r", "mul24.lo.s32 r, 0xffffff, 2", -2),
    ("r", "mad24.hi.u32 r, 0x800000, 4, 1", 513),
    ("r", "div.s32 r, -7, 2", -3),
    ("r", "rem.s32 r, -7, 2", -1),
    ("r", "abs.s32 r, 0x80000000", 1 << 31),
    ("r", "add.sat.s32 r, 0x7fffffff, 1", 0x7FFFFFFF),
    ("r", "dp4a.s32.u32 r, 0xff01, 0xff02, 10", -243),
    ("r", "add.cc.u32 a, -1, 1; addc.cc.u32 a, -1, 0; addc.u32 r, 0, 0", 1),
    ("r", "sub.cc.u32 a, 0, 1; subc.u32 r, 0, 0", -1),
    ("r", "mov.b32 a, 0x8000ffff; mov.b32 b, 0x00010002; add.u16x2 r, a, b", 0x80010001),
    ("r", "mov.b32 a, 0x80000001; mov.b32 b, 0x00010002; min.u16x2 r, a, b", 0x00010001),
    ("r", "mov.b32 a, 0x8000ffff; mov.b32 b, 0x0001fffe; max.s16x2 r, a, b", 0x0001FFFF),
    ("r", "mad.lo.cc.u32 a, -1, -1, -1; madc.hi.u32 r, -1, -1, 0", -1),
    ("r", f"cvt.rzi.s32.f32 r, {INF}", 0x7FFFFFFF),
    ("r", "cvt.rzi.u32.f32 r, -5.5", 0),
    ("r", f"cvt.rzi.s32.f32 r, {NAN}", 0),
    ("r", "cvt.rni.s32.f32 r, 2.5", 2),
    ("r", "cvt.rmi.s32.f32 r, -2.5", -3),
    ("r", "cvt.sat.u8.s32 r, 300", 255),
    ("r", "cvt.sat.s8.s32 r, -300", -128),
    ("r", "cvt.sat.u32.s32 r, -1", 0),
    ("r", "mov.u32 a, 0x180; cvt.s32.s8 r, a", -128),
    ("d", "mov.u32 a, -1; cvt.u64.s32 d, a", -1),
    ("d", "mov.u32 a, -1; cvt.s64.u32 d, a", 0xFFFFFFFF),
    ("r", "mov.u32 a, 0x80; cvt.u16.s8 r, a", 0xFF80),
    ("d", "mov.u64 x, 0x180000000; cvt.s64.s32 d, x", -1 << 31),
    ("r", "cvt.rz.f32.u32 r, -1", 0x4F7FFFFF),
    ("r", "cvt.rn.f32.u64 r, -1", 0x5F800000),
    ("h", "cvt.rn.f16.f32 h, 65520.0", 0x7C00),
    ("h", "cvt.rz.f16.f32 h, 1e9", 0x7BFF),
    ("h", "cvt.rn.f16.f32 h, 0f33000001", 1),
    ("h", "cvt.rn.bf16.f32 h, 0f3F808000", 0x3F80),
    ("r", "mov.b16 h, 1; cvt.f32.f16 r, h", 0x33800000),
    ("r", "cvt.rn.f16x2.f32 r, 1.0, 2.0", 0x3C004000),
    ("r", f"cvt.sat.f32.f32 r, {NAN}", 0),
    ("r", f"min.f32 r, {NAN}, {ONE}", 0x3F800000),
    ("r", f"max.f32 r, {ONE}, {NAN}", 0x3F800000),
    ("r", f"max.f32 r, {NAN}, {NAN}", 0x7FFFFFFF),
    ("r", f"min.NaN.f32 r, {NAN}, {ONE}", 0x7FFFFFFF),
    ("r", f"min.f32 r, 0f00000000, {MINUS_ZERO}", 1 << 31),
    ("r", f"max.f32 r, {MINUS_ZERO}, 0f00000000", 0),
    ("r", f"add.rp.f32 r, {ONE}, 0f00000001", 0x3F800001),
    ("r", f"sub.rm.f32 r, {ONE}, {ONE}", 1 << 31),
    ("r", "add.ftz.f32 r, 0f00000001, 0f00000001", 0),
    ("d", "div.rz.f64 d, 1.0, 10.0", 0x3FB9999999999999),
    ("r", "sqrt.rn.f32 r, 2.0", 0x3FB504F3),
    ("r", "ex2.approx.f32 r, 3.0", 0x41000000),
    ("r", f"copysign.f32 r, {MINUS_ZERO}, {ONE}", 0xBF800000),
    ("r", "mov.b32 a, 0x3c004000; add.f16x2 r, a, a", 0x40004400),
    ("p", f"setp.ne.f32 p, {NAN}, {ONE}", 0),
    ("p", f"setp.neu.f32 p, {NAN}, {ONE}", 1),
    ("p", "testp.subnormal.f32 p, 0f00000001", 1),
    ("p", "mov.b16 h, 0x8000; mov.b16 g, 0; setp.eq.f16 p, h, g", 1),
    ("p", "setp.lt.s32 p, -1, 0", 1),
    ("p", "setp.lo.u32 p, -1, 0", 0),
    ("p", "setp.eq.u32 s, 1, 2; setp.gt.and.u32 q|p, 1, 2, !s", 1),
    ("r", "set.lt.f32.s32 r, 1, 2", 0x3F800000),
    ("r", "set.ge.u32.u32 r, 2, 2", -1),
    ("r", f"slct.u32.f32 r, 1, 2, {MINUS_ZERO}", 1),
    ("r", "mov.b64 d, 0x100000002; mov.b64 {a, r}, d", 1),
    ("r", "mov.b16 h, 1; mov.b16 g, 2; mov.b32 r, {h, g}", 0x20001),
    ("d", "st.shared.u8 [m], 0x80; ld.shared.s8 d, [m]", -128),
    ("r", "st.shared.u32 [m], 0; bar.sync 0; red.shared.inc.u32 [m], 9; bar.sync 0; ld.shared.u32 r, [m]", 2),
    ("r", "shfl.sync.up.b32 r, %t, 2, 0x1c00, -1", 5),
    ("p", "shfl.sync.down.b32 r|p, %t, 3, 0x181f, -1", 0),
    ("r", "shfl.sync.idx.b32 r, %t, 6, 0x1c1f, -1", 6),
    ("r", "and.b32 a, %t, 3; match.any.sync.b32 r, a, -1", 0x22222222),
    ("p", "cvt.u64.u32 d, %t; shl.b64 d, d, 32; match.all.sync.b64 r|p, d, -1", 0),
    ("r", "sub.s32 a, 3, %t; redux.sync.min.s32 r, a, -1", -28),
    ("r", "and.b32 a, %t, 24; shl.b32 a, 255, a; redux.sync.add.u32 r, %t, a", 28),
    ("p", "setp.lt.u32 q, %t, 9; vote.sync.uni.pred p, q, -1", 0),
    ("r", "setp.lt.u32 q, %t, 9; bar.red.popc.u32 r, 0, !q", 23),
    ("r", "mov.u32 r, %lanemask_ge", -32),
    ("r", "elect.sync a|p, -1; vote.sync.ballot.b32 a, p, -1; popc.b32 r, a", 1),
    ("r", "mov.u32 r, 1; { .reg .b32 r; mov.u32 r, 2; } add.u32 r, r, 0", 1),
    (
        "r",
        "and.b32 a, %t, 1; T: .branchtargets A, B; brx.idx a, T; A: mov.u32 r, 7; bra E; "
        "B: mov.u32 r, 8; E: add.u32 r, r, 0",
        8,
    ),
    ("r", "call (r), twice, (%t)", 10),
]
HEAD = ".shared .align 8 .b8 m[8]; .func (.reg .b32 o) twice(.reg .b32 i) { add.u32 o, i, i; ret; }"
WIDEN = {"r": "cvt.u64.u32 d, r;", "h": "cvt.u64.u16 d, h;", "p": "selp.u64 d, 1, 0, p;", "d": ""}
BITS = {"r": 32, "h": 16, "p": 1, "d": 64}


def simulate(cases):
    body = "".join(
        f"{{ {code}; {WIDEN[reg]} setp.eq.u32 p, %t, 5; @p st.global.u64 [%out+{8 * n}], d; }}\n"
        for n, (reg, code, *_) in enumerate(cases)
    )
    cu = Driver()
    p = cu.alloc(8 * len(cases))
    cu.launch(cu.kernel(body, HEAD), p)
    return cu.read(p, len(cases), ctypes.c_uint64)


@check()
def isa_table():
    wrong = [
        f"{code}: got {got:#x}"
        for (reg, code, want), got in zip(CASES, simulate(CASES), strict=False)
        if got != want % (1 << BITS[reg])
    ]
    assert not wrong, "\n".join(wrong)
    print(f"     {len(CASES)} cases")


# Instructions with a 32-bit result; the operands are words (w), shift amounts (n), floats (f) and a LUT (l).
FOLDED = [
    "shl.b32:wn",
    "shr.u32:wn",
    "shr.s32:wn",
    "bfe.u32:wnn",
    "bfe.s32:wnn",
    "bfi.b32:wwnn",
    "bfind.u32:w",
    "bfind.s32:w",
    "bfind.shiftamt.u32:w",
    "clz.b32:w",
    "popc.b32:w",
    "brev.b32:w",
    "prmt.b32:www",
    "prmt.b32.f4e:www",
    "prmt.b32.b4e:www",
    "prmt.b32.rc8:www",
    "prmt.b32.ecl:www",
    "prmt.b32.ecr:www",
    "prmt.b32.rc16:www",
    "lop3.b32:wwwl",
    "shf.l.wrap.b32:wwn",
    "shf.l.clamp.b32:wwn",
    "shf.r.wrap.b32:wwn",
    "shf.r.clamp.b32:wwn",
    "bmsk.wrap.b32:nn",
    "bmsk.clamp.b32:nn",
    "szext.wrap.s32:wn",
    "szext.clamp.s32:wn",
    "szext.wrap.u32:wn",
    "szext.clamp.u32:wn",
    "mul.hi.u32:ww",
    "mul.hi.s32:ww",
    "mad.hi.s32:www",
    "mul24.lo.s32:ww",
    "mul24.hi.s32:ww",
    "mul24.hi.u32:ww",
    "add.sat.s32:ww",
    "sub.sat.s32:ww",
    "sad.s32:www",
    "sad.u32:www",
    "abs.s32:w",
    "min.s32:ww",
    "max.u32:ww",
    "cnot.b32:w",
    "cvt.s32.s8:w",
    "cvt.u32.u16:w",
    "cvt.s16.u32:w",
    "cvt.u16.s8:w",
    "cvt.sat.s8.s32:w",
    "cvt.sat.u16.s32:w",
    "cvt.sat.s32.u32:w",
    "cvt.rn.f32.s32:w",
    "cvt.rz.f32.u32:w",
    "cvt.rm.f32.s32:w",
    "cvt.rp.f32.s32:w",
    "cvt.rzi.s32.f32:f",
    "cvt.rni.u32.f32:f",
    "cvt.rmi.s32.f32:f",
    "cvt.rpi.s32.f32:f",
    "cvt.rni.f32.f32:f",
    "cvt.sat.f32.f32:f",
    "add.rn.f32:ff",
    "add.rz.f32:ff",
    "mul.rm.f32:ff",
    "mul.rn.ftz.f32:ff",
    "fma.rn.f32:fff",
    "fma.rp.f32:fff",
    "min.f32:ff",
    "max.f32:ff",
    "set.ltu.u32.f32:ff",
    "set.ge.u32.f32:ff",
    "slct.u32.s32:www",
]


def fold(codes):
    """The constant that ptxas stores for each piece of code, or None where it computes at run time."""
    entries = "".join(
        f".entry k{n}(.param .u64 o) {{ .reg .b32 r, v<4>; .reg .b64 d; {code}; "
        "ld.param.u64 d, [o]; st.global.u32 [d], r; }\n"
        for n, code in enumerate(codes)
    )
    with tempfile.TemporaryDirectory() as tmp:
        with Path(tmp, "a.ptx").open("w") as f:
            f.write(".version 8.0\n.target sm_75\n.address_size 64\n" + entries)
        subprocess.run(["ptxas", "-arch=sm_75", f"{tmp}/a.ptx", "-o", f"{tmp}/a.cubin"], check=True)
        listing = subprocess.check_output(["nvdisasm", "-c", f"{tmp}/a.cubin"], text=True)
    values = [None] * len(codes)
    for n, text in re.findall(r"\n\.text\.k(\d+):(.*?)EXIT", listing, re.S):
        stored = re.search(r"STG\S* \[.*?\], (R\w+)", text)[1]
        writes = re.findall(rf"\*/\s+(\S+) {stored}, (.*?) ;", text)
        if stored == "RZ":
            values[int(n)] = 0
        elif (
            len(writes) == 1
            and writes[0][0] in ("MOV", "IMAD.MOV.U32")
            and (m := re.fullmatch(r"(?:RZ, RZ, )?(-?0x\w+)", writes[0][1]))
        ):
            values[int(n)] = int(m[1], 16) % (1 << 32)
    return values


@check(toolchain=True)
def agrees_with_ptxas_constant_folding():
    rng = random.Random(1)
    pools = {
        "w": lambda: rng.choice(
            [0, 1, 0xFFFFFFFF, 1 << 31, 0x7FFFFFFF] + [rng.getrandbits(32) for _ in range(8)]
        ),
        "n": lambda: rng.choice([0, 1, 31, 32, 33, 64, 255, rng.randrange(32), rng.randrange(32)]),
        "f": lambda: rng.choice(
            [0, 1 << 31, 1, 0x7F800000, 0xFF800000, 0x7FC00000, 0x4F000000, 0x40200000]
            + [rng.getrandbits(32) & 0x8FFFFFFF | 0x40000000 for _ in range(8)]
        ),
    }
    codes = []
    for op, kinds in (spec.split(":") for spec in FOLDED for _ in range(16)):
        setup = "".join(f"mov.b32 v{k}, {pools[kind]():#x}; " for k, kind in enumerate(kinds) if kind != "l")
        codes.append(
            f"{setup}{op} r, "
            + ", ".join(str(rng.getrandbits(8)) if kind == "l" else f"v{k}" for k, kind in enumerate(kinds))
        )
    pairs = [
        (code, want, got)
        for code, want, got in zip(
            codes, fold(codes), simulate([("r", ".reg .b32 v<4>; " + c) for c in codes]), strict=False
        )
        if want is not None
    ]
    wrong = [f"{code}: ptxas {want:#x}, simulator {got:#x}" for code, want, got in pairs if want != got]
    assert pairs
    assert not wrong, "\n".join(wrong)
    print(f"     {len(pairs)} of {len(codes)} folded")


main()
