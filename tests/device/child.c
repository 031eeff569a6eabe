#include "child.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_SKIP = 77 };

void expect_at(bool holds, const char *condition, int line) {
    if (holds)
        return;
    (void)fprintf(stderr, "line %d: %s is false; the last error: %s\n", line, condition, error.message);
    _exit(EXIT_FAILURE);
}

const char *in_child(void (*story)(void), const char *name, const char *value) {
    static char said[1 << 14];
    int status = -1;
    FILE *log = tmpfile();
    assert_non_null(log);
    (void)fflush(NULL);
    pid_t child = fork();
    if (!child) {
        expect(dup2(fileno(log), STDERR_FILENO) >= 0 && (!name || !setenv(name, value, 1)));
        story();
        exit(EXIT_SUCCESS);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(fseek(log, 0, SEEK_SET), 0);
    said[fread(said, 1, sizeof said - 1, log)] = 0;
    (void)fclose(log);
    if (status)
        fail_msg("with %s=%s the child ended with %#x:\n%s", name ? name : "", value ? value : "", status,
                 said);
    return said;
}

static const struct story *story;

static void tell_and_close(void) {
    story->tell();
    accy_context_destroy(context);
}

void story_holds(void **state) {
    story = *state;
    const char *said = in_child(tell_and_close, story->variable, story->value);
    if (strstr(said, "leaked"))
        fail_msg("%s", said);
}

void *driver_symbol(const char *name) {
    void *address = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    expect(address != NULL);
    return address;
}

accy_status open_context(accy_device device) {
    return accy_context_create(ACCY_STRUCT(accy_context_options, device), &context, &error);
}

static void tell_device(void) {
    accy_device_info info = {sizeof info};
    if (!open_context(ACCY_DEVICE_CUDA) && !accy_context_info(context, &info, NULL))
        (void)fputs(info.name, stderr);
    accy_context_destroy(context);
}

void need_simulator(void) {
    if (!strstr(in_child(tell_device, NULL, NULL), "ptxsim")) {
        puts("skipped: driver faults are injected only into the simulator");
        exit(EXIT_SKIP);
    }
    assert_int_equal(setenv("PTXSIM_PTXAS", "0", 1) | setenv("PTXSIM_LEAKS", "1", 1), 0);
}

void expect_working_context(void) {
    int32_t keys[] = {3, -1, 2};
    expect_ok(accy_sort(context, ACCY_I32, keys, COUNT(keys), &error));
    expect(keys[0] == -1 && keys[1] == 2 && keys[2] == 3);
}
