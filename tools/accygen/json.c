/* --emit json, as docs/accygen.md specifies it. */
#include "accygen.h"

#include <inttypes.h>

static const struct syntax json = {"[\"", "\", ", "]", "\"", "\"", "", "select", "\\u%04x"};

static const char *truth(bool value) {
    return value ? "true" : "false";
}

/* Starts a list's element on a line of its own. */
static void next_line(FILE *out, bool first, uint32_t indent) {
    fprintf(out, "%s\n%*s", first ? "" : ",", (int)indent, "");
}

static void write_parameter(FILE *out, const accy_artifact *artifact, const accy_param_info *param) {
    static const char *const accesses[] = {"scalar", "read", "write", "update"};
    accy_bound bound = member_bound(&artifact->member, param);
    fprintf(out, "{\"name\": \"%s\", \"type\": \"%s\", \"access\": \"%s\"", param->name,
            accy_type_name(param->type), accesses[param->access]);
    if (param->access == ACCY_SCALAR)
        fprintf(out, ", \"least\": %" PRIu64 ", \"greatest\": %" PRIu64 ", \"step\": %" PRIu64, bound.least,
                bound.greatest, bound.step);
    fputs("}", out);
}

static void write_kernel(FILE *out, accy_artifact *artifact) {
    accy_artifact_info info = artifact_info(artifact);
    fprintf(out,
            "{\n      \"target\": \"%s\",\n      \"entry\": \"%s\",\n"
            "      \"version\": %u,\n      \"fingerprint\": \"%016" PRIx64 "\",\n"
            "      \"threads\": %u,\n      \"shared_bytes\": %u,\n      \"dynamic_shared_bytes\": %u,\n"
            "      \"cooperative\": %s,\n      \"any_grid\": %s,\n      \"extent\": ",
            info.target, info.entry, info.version, info.fingerprint, info.threads, info.kernel->shared_bytes,
            info.dynamic_shared_bytes, truth(info.cooperative), truth(info.any_grid));
    if (info.extent)
        fprintf(out, "{\"scalar\": \"%s\", \"axis\": \"%s\", \"per_block\": %" PRIu64 "}", info.extent,
                info.axis, info.extent_per_block);
    else
        fputs("null", out);
    fputs(",\n      \"parameters\": [", out);
    for (uint32_t i = 0; i < info.param_count; i++) {
        next_line(out, i == 0, 8);
        write_parameter(out, artifact, &info.params[i]);
    }
    fputs("\n      ]\n    }", out);
}

static void write_above(const struct expressions *e, uint64_t intermediates) {
    const char *separator = "";
    fputs(", \"above\": [", e->out);
    EACH_SET_BIT (i, intermediates) {
        fprintf(e->out, "%s\"%s\"", separator, e->pipeline->buffers[i].name);
        separator = ", ";
    }
    fputs("]", e->out);
}

static void write_buffer(const struct expressions *e, const struct buffer *buffer) {
    static const char *const roles[] = {"operand", "result", "intermediate"};
    fprintf(e->out,
            "{\"name\": \"%s\", \"role\": \"%s\", \"type\": \"%s\", \"element_bytes\": %u, \"extent\": ",
            buffer->name, roles[buffer->role], accy_type_name(buffer->type), accy_type_size(buffer->type));
    write_node(e, buffer->extent);
    if (buffer->role == ACCY_INTERMEDIATE)
        write_above(e, buffer->above);
    if (buffer->twin)
        fprintf(e->out, ", \"same_as\": \"%s\"", buffer->twin);
    fputs("}", e->out);
}

static void write_stage(const struct expressions *e, const struct subject *subject, uint32_t at) {
    const struct step *step = &e->pipeline->steps[at];
    const struct links *links = step->links;
    if (step->callee) {
        fprintf(e->out, "\"call\": %u", pipeline_index(subject, step->callee));
        write_above(e, step->living);
    } else {
        fprintf(e->out, "\"launch\": %u, \"grid\": ", artifact_index(subject, links->artifact));
        write_grid(e, links);
    }
    fputs(", \"arguments\": {", e->out);
    for (uint32_t i = 0; i < links->count; i++) {
        fprintf(e->out, "%s\"%s\": ", i ? ", " : "", links->bindings[i].param.name);
        write_node(e, links->bindings[i].node);
    }
    fputs("}", e->out);
}

static void write_steps(const struct expressions *e, const struct subject *subject, uint32_t first,
                        uint32_t end, uint32_t indent) {
    static const char *const keys[] = {
        [STEP_FILL] = "fill", [STEP_REQUIRE] = "require", [STEP_WHEN] = "when", [STEP_REPEAT] = "repeat"};
    fputs("\"steps\": [", e->out);
    for (uint32_t at = first; at < end; at = e->pipeline->steps[at].end) {
        const struct step *step = &e->pipeline->steps[at];
        next_line(e->out, at == first, indent + 2);
        fputs("{", e->out);
        if (is_stage(step)) {
            write_stage(e, subject, at);
        } else {
            fprintf(e->out, "\"%s\": ", keys[step->kind]);
            write_node(e, step->node);
            fputs(", ", e->out);
        }
        if (step->kind == STEP_FILL)
            fprintf(e->out, "\"byte\": %u", step->byte);
        if (step->kind == STEP_REQUIRE) {
            fputs("\"message\": ", e->out);
            write_string(e->out, &json, step->text, strlen(step->text));
        }
        if (step->kind == STEP_REPEAT)
            fprintf(e->out, "\"index\": \"%s\", ", step->text);
        if (step->kind == STEP_WHEN || step->kind == STEP_REPEAT)
            write_steps(e, subject, at + 1, step->end, indent + 2);
        fputs("}", e->out);
    }
    fprintf(e->out, "\n%*s]", (int)indent, "");
}

static void write_pipeline(FILE *out, const struct subject *subject, const accy_pipeline *p) {
    struct expressions e;
    read_expressions(&e, p, &json, out);
    fprintf(out, "{\n      \"target\": \"%s\",\n      \"version\": %u,\n      \"scalars\": [", p->target,
            p->version);
    for (uint32_t i = 0; i < p->scalar_count; i++)
        fprintf(out, "%s\"%s\"", i ? ", " : "", p->scalars[i]);
    fputs("],\n      \"definitions\": {", out);
    for (uint32_t id = 0, count = 0; id < p->node_count; id++) {
        if (!e.definition[id])
            continue;
        next_line(out, count++ == 0, 8);
        write_node(&e, id);
        fputs(": ", out);
        write_meaning(&e, id);
    }
    fputs("\n      },\n      \"buffers\": [", out);
    for (uint32_t i = 0; listed_buffer(p, i); i++) {
        next_line(out, i == 0, 8);
        write_buffer(&e, listed_buffer(p, i));
    }
    fputs("\n      ],\n      ", out);
    write_steps(&e, subject, 0, p->step_count, 6);
    fputs("\n    }", out);
}

void write_json(FILE *out, const struct subject *subject) {
    fprintf(out,
            "{\n  \"format\": \"accygen\",\n  \"version\": %u,\n  \"name\": \"%s\",\n  \"arch\": \"sm_%u\",\n"
            "  \"workspace_alignment\": %u,\n  \"max_multiprocessors\": %u,\n  \"kernels\": [",
            FORMAT_VERSION, subject->name, subject->target->arch, WORKSPACE_ALIGNMENT, MAX_MULTIPROCESSORS);
    for (uint32_t i = 0; i < subject->artifact_count; i++) {
        next_line(out, i == 0, 4);
        write_kernel(out, subject->artifacts[i]);
    }
    fputs("\n  ],\n  \"pipelines\": [", out);
    for (uint32_t i = 0; i < subject->pipeline_count; i++) {
        next_line(out, i == 0, 4);
        write_pipeline(out, subject, subject->pipelines[i]);
    }
    fputs("\n  ],\n  \"ptx\": ", out);
    write_string(out, &json, subject->ptx, strlen(subject->ptx));
    fputs("\n}\n", out);
}
