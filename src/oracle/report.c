/* The words in which the oracle reports a bug. */
#include "oracle/machine.h"

#include <inttypes.h>
#include <stdio.h>

enum { CAUSE_BYTES = 640 };

struct op_text op_text(const struct inst *inst) {
    static const char *const orderings[] = {"",         "read-only ", "relaxed ",
                                            "acquire ", "release ",   "acquire-release "};
    struct op_text result;
    (void)snprintf(result.text, sizeof result.text, "%s%s at %s",
                   inst->async ? "asynchronous " : orderings[inst->ordering], op_info[inst->op].name,
                   site_text(inst->site).text);
    return result;
}

accy_status report(const struct launch *launch, const struct warp *warp, uint32_t lane, const char *format,
                   ...) {
    char cause[CAUSE_BYTES];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    return fail(launch->error, ACCY_ERR_FAULT, "%s, block %u, thread %u: %s: %s", launch->kernel->name,
                warp->block->index, thread_of(warp, lane), op_text(&launch->kernel->insts[warp->pc]).text,
                cause);
}

accy_status report_access(const struct launch *launch, const struct warp *warp, const struct access *access,
                          uint32_t lane, const char *format, ...) {
    char cause[CAUSE_BYTES];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    uint64_t mask = offset_mask(access->buffer->space),
             offset = (access->places[lane] + access->inst->imm) & mask;
    int64_t index =
        (int64_t)(offset > mask / 2 ? offset | ~mask : offset) / accy_type_size(access->buffer->type);
    const char *name = access->region->name, *buffer = access->region->buffer;
    if (buffer && !same_text(buffer, name))
        return report(launch, warp, lane, "%s[%" PRId64 "], in the buffer %s, %s", name, index, buffer,
                      cause);
    return report(launch, warp, lane, "%s[%" PRId64 "] %s", name, index, cause);
}
