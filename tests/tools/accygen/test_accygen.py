"""test_accygen.py ACCYGEN AWKWARD: accygen's command line, and the text that it writes."""

# The tests of a C library should not need pytest.
# ruff: noqa: PT009, PT027

import json
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ACCYGEN, AWKWARD = sys.argv.pop(1), sys.argv.pop(1)
OPERATIONS = ["sort", "topk", "scan", "reduce", "select", "unique", "search", "merge", "gather", "nth"]


def output(*command, text=None):
    done = subprocess.run(command, input=text, capture_output=True, encoding="latin-1", check=False)
    if done.returncode:
        raise AssertionError(f"{command} gave {done.returncode}: {done.stderr}")
    return done.stdout


def accygen(options):
    return output(ACCYGEN, *options.split())


def entries(options):
    return re.findall(r"^\.visible \.entry (\w+)", accygen(options), re.MULTILINE)


def described(options):
    return json.loads(accygen(options + " --emit json"))


def listed():
    """The names under each heading of --list."""
    sections = [section.split(":\n", 1) for section in accygen("--list").split("\n\n")]
    return {heading: re.findall(r"^  (\w+)", body, re.MULTILINE) for heading, body in sections}


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def need(self, program):
        if not shutil.which(program):
            print(f"skipped: {self.id()}, since {program} is not on PATH")
            self.skipTest(program)
        return program


class Selection(Case):
    def test_a_radix_pipeline_is_one_module_of_five_entries(self):
        want = [
            "accy_kernel_sort_radix_digit_histogram_family_256_i32",
            "accy_kernel_scan_device_scan_block_scan_family_1024_exclusive_f32",
            "accy_kernel_scan_prefix_sum_family_32_exclusive_f32",
            "accy_kernel_scan_device_scan_add_base_family_1024_exclusive_f32",
            "accy_kernel_sort_radix_digit_rank_scatter_family_256_i32",
        ]
        for options in ("--threads 256", "", "--one-pass"):
            self.assertEqual(entries("--family radix_digit " + options), want)
        self.assertEqual(accygen("--family radix_digit").count(".version"), 1)

    def test_options_shape_the_instance(self):
        for options, entry in {
            "--family top_k_block_pairs --threads 64 --k 8": "sort_top_k_block_pairs_family_64x8_i32",
            "--family bitonic_block --extent 33": "sort_bitonic_block_family_64_i32",
            "--family radix_split --extent 65537": "sort_radix_split_scatter_family_96_i32",
            "--family radix_digit_pairs --threads 32": "sort_radix_digit_rank_scatter_pairs_family_32_i32",
            "--family prefix_sum --type u64 --inclusive": "scan_prefix_sum_family_256_inclusive_u64",
        }.items():
            self.assertEqual(entries(options)[-1], "accy_kernel_" + entry)

    def test_a_key_may_have_any_type(self):
        for name in "f8e4m3", "i128", "large_string":
            self.assertTrue(entries(f"--family sort --type {name} --index-type i32 --no-keys-out"))

    def test_the_target_is_sm_75_unless_told(self):
        for options, target in {"": 75, "--arch sm_90": 90, "--arch sm_120": 120, "--arch sm_91": 90}.items():
            self.assertIn(f".target sm_{target}\n", accygen("--family prefix_sum " + options))

    def test_every_listed_kernel_is_served(self):
        kernels = listed()["Kernels"]
        self.assertIn("onesweep_pass", kernels)
        for name in kernels:
            with self.subTest(name):
                k = "--k 8" if name.startswith("top_k_block") else ""
                (kernel,) = described(f"--kernel {name} {k}")["kernels"]
                self.assertIn(f".{name}_family_", kernel["target"])

    def test_every_listed_structure_is_served(self):
        sections = listed()
        for operation in OPERATIONS:
            names = sections[f"Structures of {operation}"]
            served = {tuple(entries(f"--family {name} --operation {operation}")) for name in names}
            self.assertNotIn((), served)
            self.assertEqual(len(served), len(names), operation)

    def test_the_list_gives_options_and_limits(self):
        self.assertRegex(
            accygen("--list --family top_k_block"), r"--k.*\n.*power of two.*1 <= k <= extent <= threads"
        )
        self.assertIn("only i32 keys", accygen("--list --family radix_digit"))

    def test_wrong_usage_names_the_cause_and_leaves_the_output(self):
        kept = self.folder / "kept"
        kept.write_text("as it was")
        for options, cause in {
            "": "give --family or --kernel",
            "--family radix_digt": "did you mean 'radix_digit'",
            "--list --family onesweap": "did you mean 'onesweep'",
            "--family radix_digit --thread 64": "did you mean '--threads'",
            "--family radix_digit --threads 48": "a multiple of 32",
            "--family radix_digit --threads 0": "at least 1",
            "--family radix_digit --threads 2^32": "too many",
            "--family radix_digit --extent 1048577": "from 1 to 1048576",
            "--family radix_digit --type f32": "only i32 keys",
            "--family radix_digit,thread=64": 'no option "thread"',
            "--family bitonic_block --threads 96": "a power of two",
            "--family top_k_block": "needs --k",
            "--family top_k_block --threads 32 --k 33": "a k of at most 32",
            "--family prefix_sum --k 1": "does not take --k",
            "--family prefix_sum --descending": "does not take --descending",
            "--family prefix_sum --type u8": "it sums only",
            "--family prefix_sum --arch sm_60": "sm_60",
            "--family prefix_sum --arch hopper": "such as sm_90",
            "--family prefix_sum --emit cubin": "cubin",
            "--family sort --one-pass": "--one-pass needs",
            "--family sort --bits 9": "LO:HI",
            "--family sort --then text": "such as u32",
            "--family sort --exclusive": "sort does not take",
            "--kernel onesweep": "use --family",
            "--family sort --emit c --name accygen": "cannot be accygen",
            "--family sort --n 5 --max-n 5": "either --n or --max-n",
            "--family sort --n 5 --emit c": "did you mean --max-n",
            "--family sort --n 0": "launches no kernel",
            "--family sort --n 2^41": "at most 2^40",
            "--family sort --rows 2": "--rows needs --n or --max-n",
            "--family sort --n 5 --rows 2": "takes no --rows",
            "--family sort --n 5 --scalar stride=9": "no scalar 'stride'",
            "--family sort --n 5 --scalar has_status": "takes NAME=N",
            "--family sort --max-n 5 --multiprocessors 4": "needs --n",
            "--family topk --max-n 5": "needs --k too",
            "--family sort --type i128 --layout rows --max-n 5 --rows 2": "--scalar stride=N",
            "--family topk --n 5 --k 6": "k is more than",
            "--family prefix_sum --n 5": "lone kernel",
            '--family sort --emit c --name a";': "C identifier",
            '--family prefix_sum --emit json --axis a";': "C identifier",
            '--family radix_digit,threads=64"; --emit c': "needs a number",
        }.items():
            with self.subTest(options):
                command = [ACCYGEN, *options.split(), "-o", kept]
                done = subprocess.run(command, capture_output=True, text=True, check=False)
                self.assertEqual((done.returncode, done.stdout), (2, ""))
                self.assertIn(cause, done.stderr)
                self.assertEqual(kept.read_text(), "as it was")


class Formats(Case):
    def test_ir_lists_the_parameters(self):
        self.assertRegex(
            accygen("--family prefix_sum --emit ir"), r"256 threads\n.*dst: f32\[\]\n.*src: f32\[\]\n"
        )

    def test_json_has_the_launch_rule_and_the_same_ptx(self):
        options = "--family top_k_block --threads 64 --k 8 --axis length"
        text = described(options)
        (kernel,) = text["kernels"]
        self.assertEqual((text["format"], text["version"], text["ptx"]), ("accygen", 1, accygen(options)))
        self.assertEqual((kernel["threads"], kernel["shared_bytes"]), (64, 256))
        self.assertEqual(kernel["extent"], {"scalar": "extent", "axis": "length", "per_block": 64})
        extent = {"name": "extent", "type": "i32", "access": "scalar", "least": 8, "greatest": 64, "step": 1}
        self.assertEqual(kernel["parameters"][2], extent)

    def check_headers_compile(self, *compiler):
        headers = "".join(accygen(f"--family {name} --emit c") for name in [*OPERATIONS, "prefix_sum"])
        (self.folder / "all.h").write_text(headers)
        warnings = ["-Wall", "-Wextra", "-Wshadow", "-Werror"]
        output(*compiler, *warnings, "-fsyntax-only", "-I", self.folder, "-", text='#include "all.h"')

    def test_headers_compile_together_as_c99(self):
        self.check_headers_compile(self.need("cc"), "-xc", "-std=c99")

    def test_headers_compile_together_as_cpp(self):
        self.check_headers_compile(self.need("c++"), "-xc++", "-std=c++11")

    def test_two_headers_of_one_name_say_so(self):
        one, other = (accygen(f"--family prefix_sum --type {name} --emit c") for name in ("u32", "f32"))
        compiler = [self.need("cc"), "-xc", "-fsyntax-only", "-"]
        output(*compiler, text=one + one)
        with self.assertRaisesRegex(AssertionError, "has the name prefix_sum: give one of them a --name"):
            output(*compiler, text=one + other)

    def test_dot_draws_the_flow_of_data(self):
        drawing = accygen("--family radix_digit --one-pass --emit dot")
        self.assertEqual(re.findall(r'label="(\d)\. ', drawing), list("12345"))
        for edge in ("p0_b_keys -> p0_s0", "p0_s0 -> p0_b_counts", "p0_s3 -> p0_b_scanned [dir=both]"):
            self.assertIn(edge, drawing)

    def test_graphviz_reads_the_drawings(self):
        for name in ("prefix_sum", "radix_split", "sort", "topk"):
            self.assertIn(
                "node p0_s", output(self.need("dot"), "-Tplain", text=accygen(f"--family {name} --emit dot"))
            )


class Escapes(Case):
    """A name is an identifier, but may be a word of the format. A requirement's message may be any text."""

    MESSAGE = '"); exit(1); /* */ \\" \r\n\t\x01 7\x7f %s ??/'

    def awkward(self, form):
        return output(AWKWARD, form, self.MESSAGE)

    def test_ptx(self):
        source = self.folder / "awkward.ptx"
        source.write_text(self.awkward("ptx"))
        output(self.need("ptxas"), "-arch=sm_75", source, "-o", self.folder / "awkward.cubin")

    def test_json(self):
        (pipeline,) = json.loads(self.awkward("json"))["pipelines"]
        self.assertEqual(pipeline["steps"][0]["message"], self.MESSAGE)
        self.assertEqual([buffer["name"] for buffer in pipeline["buffers"]], ["node", "int"])

    def test_json_keeps_utf_8_and_marks_other_bytes(self):
        text = "gr\u00f6\u00dfe \u2264 \U0001f600 "
        written = subprocess.check_output([AWKWARD, "json", text.encode() + b"\xff\xed\xa0\x80\xc3"])
        (pipeline,) = json.loads(written.decode())["pipelines"]
        self.assertEqual(pipeline["steps"][0]["message"], text + 5 * "\ufffd")

    def test_c(self):
        main = """
            #include <stdio.h>
            int main(void) {
                accygen_host host = {.multiprocessors = 1};
                for (const char *c = graph_run(&host, &(graph_args){.walk = 0}); *c; c++)
                    printf("%02x", *c);
            }"""
        program = self.folder / "awkward"
        output(self.need("cc"), "-xc", "-std=c99", "-", "-o", program, text=self.awkward("c") + main)
        self.assertEqual(output(program), self.MESSAGE.encode().hex())

    def test_dot(self):
        layout = output(self.need("dot"), "-Tplain", text=self.awkward("dot"))
        self.assertEqual(
            sorted(re.findall(r"^node (\w+)", layout, re.MULTILINE)), ["p0_b_int", "p0_b_node", "p0_s2"]
        )


if __name__ == "__main__":
    unittest.main()
