"""test_json_runtime.py ACCYGEN OWN: runs the JSON as docs/accygen.md says, through the Driver API alone."""

# The tests of a C library should not need pytest.
# ruff: noqa: PT009, PT027

import ctypes
import json
import random
import subprocess
import sys
import unittest
from array import array
from ctypes import byref, c_int, c_uint64, c_void_p

ACCYGEN, OWN = [sys.argv.pop(1), "--emit", "json"], [sys.argv.pop(1)]
GREATEST = 2**64 - 1
FUNCTIONS = {
    "add": lambda x, y: min(x + y, GREATEST),
    "sub": lambda x, y: max(x - y, 0),
    "mul": lambda x, y: min(x * y, GREATEST),
    "div": lambda x, y: x // y if y else 0,
    "rem": lambda x, y: x % y if y else 0,
    "ceil": lambda x, y: -(-x // y) if y else 0,
    "min": min,
    "max": max,
    "less": lambda x, y: int(x < y),
    "equal": lambda x, y: int(x == y),
    "select": lambda condition, x, y: x if condition else y,
    "slice": lambda buffer, elements, element_bytes: buffer[elements * element_bytes :],
}


def cu(name, *arguments):
    status = getattr(driver, name)(*arguments)
    if status:
        raise RuntimeError(f"{name} gave {status}")


def allocate(size):
    """A buffer is the range of its addresses."""
    address = c_uint64()
    cu("cuMemAlloc_v2", byref(address), c_uint64(max(size, 1)))
    return range(address.value, address.value + size)


def upload(elements):
    data = elements.tobytes()
    buffer = allocate(len(data))
    cu("cuMemcpyHtoD_v2", c_uint64(buffer.start), data, c_uint64(len(data)))
    return buffer


def download(buffer, code):
    data = ctypes.create_string_buffer(len(buffer))
    cu("cuMemcpyDtoH_v2", data, c_uint64(buffer.start), c_uint64(len(buffer)))
    return list(array(code, data.raw))


class Program:
    def __init__(self, options, exporter=ACCYGEN):
        self.json = json.loads(subprocess.check_output([*exporter, *options.split()]))
        self.module, self.multiprocessors = c_void_p(), c_int()
        cu("cuModuleLoadData", byref(self.module), self.json["ptx"].encode())
        cu("cuDeviceGetAttribute", byref(self.multiprocessors), 16, 0)

    def run(self, **arguments):
        """A dry walk from address 0 finds the size of the workspace."""
        assert self.json["version"] == 1
        main = self.json["pipelines"][-1]
        self.dry, self.end = True, 0
        self.call(main, arguments, 0)
        self.dry, self.needed = False, self.end
        self.call(main, arguments, allocate(self.needed).start)

    def run_list(self, **given):
        assert self.json["version"] == 2
        buffers = [given.get(buffer["name"]) or allocate(buffer["bytes"]) for buffer in self.json["buffers"]]

        def value(argument):
            return (
                buffers[argument["buffer"]][argument["offset"] :] if isinstance(argument, dict) else argument
            )

        self.dry = False
        for step in self.json["launches"]:
            if "fill" in step:
                cu(
                    "cuMemsetD8_v2",
                    c_uint64(value(step["fill"]).start),
                    step["byte"],
                    c_uint64(step["bytes"]),
                )
            else:
                kernel = self.json["kernels"][step["launch"]]
                names = [parameter["name"] for parameter in kernel["parameters"]]
                self.launch(
                    kernel, step["grid"], dict(zip(names, map(value, step["arguments"]), strict=True))
                )

    def call(self, pipeline, arguments, base):
        names = {"multiprocessors": min(self.multiprocessors.value, self.json["max_multiprocessors"])}
        names.update(pipeline["definitions"])
        names.update({name: arguments.get(name, 0) for name in pipeline["scalars"]})
        for buffer in pipeline["buffers"]:
            size = self.value(buffer["extent"], names) * buffer["element_bytes"]
            if buffer["role"] == "intermediate":
                start = self.above(buffer["above"], names, base)
                self.end = max(self.end, start + size)
            else:
                start = arguments[buffer["name"]].start if size else 0
            names[buffer["name"]] = range(start, start + size)
        self.walk(pipeline["steps"], names, base)

    def value(self, expression, names):
        if isinstance(expression, list):
            return FUNCTIONS[expression[0]](*(self.value(operand, names) for operand in expression[1:]))
        return self.value(names[expression], names) if isinstance(expression, str) else expression

    def above(self, intermediates, names, base):
        alignment = self.json["workspace_alignment"]
        return max([base] + [-(-names[name].stop // alignment) * alignment for name in intermediates])

    def walk(self, steps, names, base):
        for step in steps:
            arguments = {name: self.value(bound, names) for name, bound in step.get("arguments", {}).items()}
            if "launch" in step:
                self.launch(self.json["kernels"][step["launch"]], self.value(step["grid"], names), arguments)
            elif "call" in step:
                self.call(
                    self.json["pipelines"][step["call"]], arguments, self.above(step["above"], names, base)
                )
            elif "fill" in step:
                buffer = self.value(step["fill"], names)
                if buffer and not self.dry:
                    cu("cuMemsetD8_v2", c_uint64(buffer.start), step["byte"], c_uint64(len(buffer)))
            elif "require" in step:
                if not self.value(step["require"], names):
                    raise ValueError(step["message"])
            elif "when" in step:
                if self.value(step["when"], names):
                    self.walk(step["steps"], names, base)
            else:
                for trip in range(self.value(step["repeat"], names)):
                    self.walk(step["steps"], {**names, step["index"]: trip}, base)

    def launch(self, kernel, blocks, arguments):
        if self.dry or not blocks:
            return
        function, resident = c_void_p(), c_int()
        threads, shared = kernel["threads"], kernel["dynamic_shared_bytes"]
        cu("cuModuleGetFunction", byref(function), self.module, kernel["entry"].encode())
        if shared:
            cu("cuFuncSetAttribute", function, 8, shared)
        if kernel["any_grid"]:
            cu(
                "cuOccupancyMaxActiveBlocksPerMultiprocessor",
                byref(resident),
                function,
                threads,
                c_uint64(shared),
            )
            blocks = min(blocks, resident.value * self.multiprocessors.value)
        given = [arguments[parameter["name"]] for parameter in kernel["parameters"]]
        values = [c_uint64(value.start if isinstance(value, range) else value) for value in given]
        pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
        launch = (function, blocks, 1, 1, threads, 1, 1, shared, None, pointers)
        if kernel["cooperative"]:
            cu("cuLaunchCooperativeKernel", *launch)
        else:
            cu("cuLaunchKernel", *launch, None)


def draw(count):
    return array("i", random.Random(count).choices(range(-(2**31), 2**31, 2**20 + 1), k=count))


class Runs(unittest.TestCase):
    def check_sort(self, program, n):
        keys, out = draw(n), allocate(4 * n)
        program.run(n=n, keys_in=upload(keys), keys_out=out)
        self.assertEqual(download(out, "i"), sorted(keys))

    def test_plain_sort(self):
        program = Program("--family radix_digit --threads 32")
        self.check_sort(program, 3000)
        with self.assertRaisesRegex(ValueError, "at most 32768 keys"):
            self.check_sort(program, 32769)

    def test_default_sort(self):
        program = Program("--family sort,small_up_to=20000")
        for n in (100, 10000, 30000):
            self.check_sort(program, n)

    def test_a_bound_is_required_and_gives_the_workspace(self):
        program = Program("--family onesweep --max-n 6000")
        self.check_sort(program, 6000)
        self.assertLess(program.needed, program.json["workspace_bytes"])
        with self.assertRaisesRegex(ValueError, "exported for n up to 6000"):
            self.check_sort(program, 6001)

    def test_a_flat_list_in_place(self):
        keys = draw(2 * 700)
        buffer = upload(keys)
        Program("--family onesweep --layout rows --in-place --n 700 --rows 2").run_list(keys_in=buffer)
        self.assertEqual(download(buffer, "i"), sorted(keys[:700]) + sorted(keys[700:]))

    def test_a_users_pipeline_in_each_form(self):
        keys = array("i", (key // 2 for key in draw(500)))
        for options in ("", "--max-n 600", "--n 500"):
            program, out = Program(options, OWN), allocate(4 * 500)
            (program.run_list if options == "--n 500" else program.run)(
                n=500, keys_in=upload(keys), keys_out=out
            )
            self.assertEqual(download(out, "i"), [key - 7 + 25 for key in sorted(keys)])
            if options:
                self.assertEqual(len(program.json["kernels"]), 2)
            else:
                sorts = [p for p in program.json["pipelines"] if p["target"] == "accy.sort.auto"]
                self.assertEqual(len(sorts), 1, "only one class of GPU has its steps")

    def test_top_k_of_rows(self):
        n, rows, k = 3000, 3, 20
        keys, out = draw(n * rows), allocate(4 * k * rows)
        program = Program("--family groups --operation topk --layout rows --descending")
        program.run(n=n, rows=rows, k=k, stride=n, out_stride=k, keys_in=upload(keys), keys_out=out)
        best = [sorted(keys[row * n : (row + 1) * n], reverse=True)[:k] for row in range(rows)]
        self.assertEqual(download(out, "i"), [key for row in best for key in row])


if __name__ == "__main__":
    context = c_void_p()
    try:
        driver = ctypes.CDLL("libcuda.so.1")
        cu("cuInit", 0)
        cu("cuDevicePrimaryCtxRetain", byref(context), 0)
    except (OSError, RuntimeError) as cause:
        print(f"skipped: there is no NVIDIA driver, or no GPU: {cause}")
        sys.exit(77)
    cu("cuCtxSetCurrent", context)
    unittest.main()
