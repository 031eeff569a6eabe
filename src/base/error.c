#include "base/base.h"

#include <stdio.h>

void set_error(accy_error *error, accy_status status, const char *format, ...) {
    if (!error)
        return;
    /* An argument may be the message itself, when a caller adds context to it. */
    accy_error result = {.status = status};
    va_list args;
    va_start(args, format);
    (void)vsnprintf(result.message, sizeof result.message, format, args);
    va_end(args);
    *error = result;
}

accy_status pass_error(accy_error *error, const accy_error *kept) {
    if (error && kept->status)
        *error = *kept;
    return kept->status;
}
