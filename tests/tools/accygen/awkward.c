/* awkward ptx|json|c|dot MESSAGE: writes, as accygen would, a pipeline whose names are the formats' own
 * words. */
#include "accygen/accygen.h"

#include <stdlib.h>

static void body(accy_builder *b, const accy_instance *instance) {
    (void)instance;
    accy_val dst = accy_param(b, "node", ACCY_U32, ACCY_WRITE), tile = accy_shared(b, "shared", ACCY_U32, 32);
    accy_store(b, tile, accy_thread(b), accy_param(b, "WARP_SZ", ACCY_U32, ACCY_SCALAR));
    accy_store(b, dst, accy_thread(b), accy_load(b, tile, accy_thread(b)));
}

static accy_status describe(accy_registry *registry, struct bundle *bundle, const char *message,
                            accy_error *error) {
    TRY(ptx_target_for(75, 0, &bundle->target, error));
    accy_pipeline *p = accy_pipeline_create(registry, "digraph.subgraph", 1);
    accy_pipeline_scalar(p, "walk");
    accy_pipeline_buffer(p, ACCY_RESULT, "node", ACCY_U32, "32");
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "int", ACCY_U32, "32");
    accy_pipeline_buffer(p, ACCY_INTERMEDIATE, "unused", ACCY_U32, "32");
    accy_pipeline_require(p, message, "walk");
    ACCY_REPEAT (p, "for", "walk\n\t+ 1") {
        accy_pipeline_stage(p, ACCY_STRUCT(accy_family, .group = "entry", .name = "ret", .body = body),
                            ACCY_STRUCT(accy_instance, .threads = 32),
                            "node = for ? node : int, WARP_SZ = for");
    }
    TRY(bundle_start(bundle, error));
    TRY(bundle_add_pipeline(bundle, p, NULL, error));
    return bundle_finish(bundle, error);
}

int main(int argc, char **argv) {
    accy_registry *registry = NULL;
    accy_error error = {ACCY_ERR_ARGUMENT, "give a format and a message"};
    accy_status status = argc == 3 ? accy_registry_create(NULL, &registry, &error) : error.status;
    struct bundle bundle = {"graph", registry};
    struct text text = {0};
    status = status ? status : describe(registry, &bundle, argv[2], &error);
    if (status)
        text_printf(&text, "%s\n", error.message);
    else if (same_text(argv[1], "ptx"))
        text_put(&text, bundle.ptx);
    else
        (same_text(argv[1], "json") ? write_json
         : same_text(argv[1], "c")  ? write_header
                                    : write_dot)(&text, &bundle);
    fputs(text.data, status ? stderr : stdout);
    free(text.data);
    bundle_free(&bundle);
    accy_registry_destroy(registry);
    return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
