#include "cli/cli.h"

#define COMMAND(name) extern const struct cli_command name##_command;
#include "commands.inc"
#undef COMMAND

#define COMMAND(name) &name##_command,
static const struct cli_command *const commands[] = {
#include "commands.inc"
    NULL,
};

static const struct cli_program program = {
    .name = "accy",
    .summary = "Sort, select and scan files of numbers on a GPU",
    .details =
        "An input is a NumPy .npy file or text: plain numbers, or a column of a CSV. '-' is standard "
        "input. Results go to standard output unless -o names a file; a name that ends in .npy gets that "
        "format.\n"
        "An array of two or more dimensions is processed row by row, along its last axis. The types are u8 "
        "i8 u16 i16 u32 i32 u64 i64 f16 bf16 f32 f64, and results keep the type of the input, except that "
        "sums of integers widen to 64 bits. An empty cell is a null.",
    .commands = commands,
};

int main(int argc, char **argv) {
    return cli_main(&program, argc, argv);
}
