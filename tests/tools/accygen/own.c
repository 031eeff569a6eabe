/* own [--max-n | --n N]: exports a user's pipeline, which sorts and then adds a negative number and a float.
 */
#include <accy/pipeline.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void shift_body(accy_builder *b, const accy_instance *instance) {
    accy_val i = accy_fma(b, accy_block(b), instance->threads, accy_thread(b));
    ACCY_GUARD_DO (b, accy_lt(b, i, accy_param(b, "n", ACCY_U32, ACCY_SCALAR))) {
        accy_val key = accy_load(b, accy_param(b, "src", ACCY_I32, ACCY_READ), i);
        key = accy_add(b, key, accy_param(b, "bias", ACCY_I32, ACCY_SCALAR));
        key = accy_add(b, key, accy_cast(b, ACCY_I32, accy_param(b, "real", ACCY_F32, ACCY_SCALAR)));
        accy_store(b, accy_param(b, "keys_out", ACCY_I32, ACCY_WRITE), i, key);
    }
}

int main(int argc, char **argv) {
    static const accy_family shift = {sizeof shift, .name = "shift", .body = shift_body, .extent = "n"};
    accy_registry *registry = NULL;
    accy_pipeline *sort = NULL;
    accy_error error = {0};
    char *json = NULL;
    const accy_problem *problem = ACCY_STRUCT(accy_problem, .keys = ACCY_STRUCT(accy_key, .type = ACCY_I32));
    if (accy_registry_create(NULL, &registry, &error) ||
        accy_pipeline_for_problem(registry, problem, &sort, &error))
        return fprintf(stderr, "%s\n", error.message), EXIT_FAILURE;
    accy_pipeline *p = accy_pipeline_create(registry, "own.shifted", 1);
    accy_pipeline_scalar(p, "n");
    accy_pipeline_scalar(p, "value_4"); /* the name that the first shared expression would get */
    accy_pipeline_buffer(p, ACCY_OPERAND, "keys_in", ACCY_I32, "max(n, 1)");
    accy_pipeline_buffer(p, ACCY_RESULT, "keys_out", ACCY_I32, "max(n, 1)");
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "sorted", ACCY_I32, "n + log2(n)");
    accy_pipeline_call(p, sort, "keys_out = sorted + log2(n)");
    accy_pipeline_stage(p, &shift, NULL, "src = sorted + log2(n), bias = -7, real = 2.5e1");

    accy_pipeline_args shape = {sizeof shape, 2,
                                .scalars = (uint64_t[]){argc > 2 ? strtoull(argv[2], NULL, 10) : 0, 0}};
    accy_export_options options = {.size = sizeof options};
    if (argc > 2)
        *(strcmp(argv[1], "--n") ? &options.greatest : &options.exactly) = &shape;
    accy_status status = accy_pipeline_export(p, &options, &json, &error);
    fputs(status ? error.message : json, status ? stderr : stdout);
    accy_text_free(json);
    accy_registry_destroy(registry);
    return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
