/* The JSON, as docs/accygen.md specifies it. */
#include "export/export.h"

#include <inttypes.h>

static const struct syntax json = {"[\"", "\", ", "]", "\"", "\"", "", "select"};

static const char *truth(bool value) {
    return value ? "true" : "false";
}

/* The bytes in the UTF-8 character that starts here, or 0 if none does. */
static uint32_t character_bytes(const unsigned char *c) {
    uint32_t count = *c < 0x80 ? 1 : *c < 0xc2 || *c > 0xf4 ? 0 : *c < 0xe0 ? 2 : *c < 0xf0 ? 3 : 4;
    unsigned char least = *c == 0xe0   ? 0xa0
                          : *c == 0xf0 ? 0x90
                                       : 0x80,
                  most = *c == 0xed   ? 0x9f
                         : *c == 0xf4 ? 0x8f
                                      : 0xbf;
    for (uint32_t i = 1; i < count; i++, least = 0x80, most = 0xbf)
        if (c[i] < least || c[i] > most)
            return 0;
    return count;
}

static void write_string(struct text *out, const char *text) {
    text_put(out, "\"");
    for (const unsigned char *c = (const unsigned char *)text; *c;) {
        uint32_t bytes = character_bytes(c);
        if (strchr("\"\\\n\t", *c))
            text_printf(out, "\\%c", *c == '\n' ? 'n' : *c == '\t' ? 't' : *c);
        else if (*c < ' ' || *c == 0x7f || !bytes)
            text_printf(out, "\\u%04x", bytes ? *c : 0xfffd);
        else
            text_append(out, (const char *)c, bytes);
        c += bytes ? bytes : 1;
    }
    text_put(out, "\"");
}

void next_line(struct text *out, bool first, uint32_t indent) {
    text_printf(out, "%s\n%*s", first ? "" : ",", (int)indent, "");
}

static void write_parameter(struct text *out, const accy_artifact *artifact, const accy_param_info *param) {
    static const char *const accesses[] = {"scalar", "read", "write", "update"};
    accy_bound bound = member_bound(&artifact->member, param);
    text_printf(out, "{\"name\": \"%s\", \"type\": \"%s\", \"access\": \"%s\"", param->name,
                accy_type_name(param->type), accesses[param->access]);
    if (param->access == ACCY_SCALAR)
        text_printf(out, ", \"least\": %" PRIu64 ", \"greatest\": %" PRIu64 ", \"step\": %" PRIu64,
                    bound.least, bound.greatest, bound.step);
    if (param->access == ACCY_SCALAR && member_takes_negative(&artifact->member, param))
        text_put(out, ", \"negative\": true");
    text_put(out, "}");
}

static void write_kernel(struct text *out, accy_artifact *artifact) {
    accy_artifact_info info = artifact_info(artifact);
    text_printf(out,
                "{\n      \"target\": \"%s\",\n      \"entry\": \"%s\",\n"
                "      \"version\": %u,\n      \"fingerprint\": \"%016" PRIx64 "\",\n"
                "      \"threads\": %u,\n      \"shared_bytes\": %u,\n      \"dynamic_shared_bytes\": %u,\n"
                "      \"cooperative\": %s,\n      \"any_grid\": %s,\n      \"extent\": ",
                info.target, info.entry, info.version, info.fingerprint, info.threads,
                info.kernel->shared_bytes, info.dynamic_shared_bytes, truth(info.cooperative),
                truth(info.any_grid));
    if (info.extent)
        text_printf(out, "{\"scalar\": \"%s\", \"axis\": \"%s\", \"per_block\": %" PRIu64 "}", info.extent,
                    info.axis, info.extent_per_block);
    else
        text_put(out, "null");
    text_put(out, ",\n      \"parameters\": [");
    for (uint32_t i = 0; i < info.param_count; i++) {
        next_line(out, i == 0, 8);
        write_parameter(out, artifact, &info.params[i]);
    }
    text_put(out, "\n      ]\n    }");
}

static void write_above(const struct expressions *e, uint64_t intermediates) {
    const char *separator = "";
    text_put(e->out, ", \"above\": [");
    EACH_SET_BIT (i, intermediates) {
        text_printf(e->out, "%s\"%s\"", separator, e->pipeline->buffers[i].name);
        separator = ", ";
    }
    text_put(e->out, "]");
}

void begin_buffer(struct text *out, const struct buffer *buffer) {
    static const char *const roles[] = {"operand", "result", "intermediate"};
    text_printf(out, "{\"name\": \"%s\", \"role\": \"%s\", \"type\": \"%s\"", buffer->name,
                roles[buffer->role], accy_type_name(buffer->type));
    if (buffer->twin)
        text_printf(out, ", \"same_as\": \"%s\"", buffer->twin);
}

static void write_buffer(const struct expressions *e, const struct buffer *buffer) {
    begin_buffer(e->out, buffer);
    text_printf(e->out, ", \"element_bytes\": %u, \"extent\": ", accy_type_size(buffer->type));
    write_node(e, buffer->extent);
    if (buffer->role == ACCY_INTERMEDIATE)
        write_above(e, buffer->above);
    text_put(e->out, "}");
}

static void write_stage(const struct expressions *e, uint32_t at) {
    const struct step *step = &e->pipeline->steps[at];
    const struct links *links = step->links;
    if (step->callee) {
        text_printf(e->out, "\"call\": %u", position_of(e->bundle, step->callee->serial));
        write_above(e, step->living);
    } else {
        text_printf(e->out, "\"launch\": %u, \"grid\": ", position_of(e->bundle, links->artifact->serial));
        write_grid(e, links);
    }
    text_put(e->out, ", \"arguments\": {");
    for (uint32_t i = 0; i < links->count; i++) {
        text_printf(e->out, "%s\"%s\": ", i ? ", " : "", links->bindings[i].param.name);
        write_argument(e, &links->bindings[i]);
    }
    text_put(e->out, "}");
}

/* The main pipeline opens with its bounds. Gives their number. */
static uint32_t write_bounds(const struct expressions *e, uint32_t indent) {
    const struct bundle *bundle = e->bundle;
    uint32_t count = 0;
    if (e->pipeline != bundle->pipelines[bundle->pipeline_count - 1])
        return 0;
    for (uint32_t i = 0; i < e->pipeline->scalar_count; i++) {
        if (bundle->greatest[i] == UINT64_MAX)
            continue;
        next_line(e->out, count++ == 0, indent);
        text_put(e->out, "{\"require\": ");
        write_bound(e, i, "\"message\": ");
        text_put(e->out, "}");
    }
    return count;
}

static void write_steps(const struct expressions *e, uint32_t first, uint32_t end, uint32_t indent) {
    static const char *const keys[] = {
        [STEP_FILL] = "fill", [STEP_REQUIRE] = "require", [STEP_WHEN] = "when", [STEP_REPEAT] = "repeat"};
    text_put(e->out, "\"steps\": [");
    uint32_t count = first ? 0 : write_bounds(e, indent + 2);
    for (uint32_t at = first; at < end; at = e->pipeline->steps[at].end) {
        const struct step *step = &e->pipeline->steps[at];
        if (!is_kept(e->bundle, e->pipeline, at))
            continue;
        next_line(e->out, count++ == 0, indent + 2);
        text_put(e->out, "{");
        if (is_stage(step)) {
            write_stage(e, at);
        } else {
            text_printf(e->out, "\"%s\": ", keys[step->kind]);
            write_node(e, step->node);
            text_put(e->out, ", ");
        }
        if (step->kind == STEP_FILL)
            text_printf(e->out, "\"byte\": %u", step->byte);
        if (step->kind == STEP_REQUIRE) {
            text_put(e->out, "\"message\": ");
            write_string(e->out, step->text);
        }
        if (step->kind == STEP_REPEAT)
            text_printf(e->out, "\"index\": \"%s\", ", step->text);
        if (step->kind == STEP_WHEN || step->kind == STEP_REPEAT)
            write_steps(e, at + 1, step->end, indent + 2);
        text_put(e->out, "}");
    }
    text_printf(e->out, "\n%*s]", (int)indent, "");
}

static void write_pipeline(struct text *out, const struct bundle *bundle, const accy_pipeline *p) {
    struct expressions e;
    read_expressions(&e, bundle, p, &json, out);
    text_printf(out, "{\n      \"target\": \"%s\",\n      \"version\": %u,\n      \"scalars\": [", p->target,
                p->version);
    for (uint32_t i = 0; i < p->scalar_count; i++)
        text_printf(out, "%s\"%s\"", i ? ", " : "", p->scalars[i]);
    text_put(out, "],\n      \"definitions\": {");
    for (uint32_t id = 0, count = 0; id < p->node_count; id++) {
        if (!e.definition[id])
            continue;
        next_line(out, count++ == 0, 8);
        write_node(&e, id);
        text_put(out, ": ");
        write_meaning(&e, id);
    }
    text_put(out, "\n      },\n      \"buffers\": [");
    for (uint32_t i = 0; listed_buffer(p, i); i++) {
        next_line(out, i == 0, 8);
        write_buffer(&e, listed_buffer(p, i));
    }
    text_put(out, "\n      ],\n      ");
    write_steps(&e, 0, p->step_count, 6);
    text_put(out, "\n    }");
}

static void write_pipelines(struct text *out, const struct bundle *bundle) {
    text_printf(out, "\"max_multiprocessors\": %u,\n  ", MAX_MULTIPROCESSORS);
    if (bundle->bounded)
        text_printf(out, "\"workspace_bytes\": %" PRIu64 ",\n  ", bundle->workspace_bytes);
    text_put(out, "\"pipelines\": [");
    for (uint32_t i = 0; i < bundle->pipeline_count; i++) {
        next_line(out, i == 0, 4);
        write_pipeline(out, bundle, bundle->pipelines[i]);
    }
    text_put(out, "\n  ]");
}

void write_json(struct text *out, const struct bundle *bundle) {
    bool is_flat = bundle->launches.length != 0;
    text_printf(
        out,
        "{\n  \"format\": \"accygen\",\n  \"version\": %u,\n  \"name\": \"%s\",\n  \"arch\": \"sm_%u\",\n"
        "  \"workspace_alignment\": %u,\n  \"kernels\": [",
        is_flat ? LAUNCHES_VERSION : PIPELINES_VERSION, bundle->name, bundle->target->arch,
        WORKSPACE_ALIGNMENT);
    for (uint32_t i = 0; i < bundle->artifact_count; i++) {
        next_line(out, i == 0, 4);
        write_kernel(out, bundle->artifacts[i]);
    }
    text_put(out, "\n  ],\n  ");
    if (is_flat)
        text_append(out, bundle->launches.data, bundle->launches.length);
    else
        write_pipelines(out, bundle);
    text_put(out, ",\n  \"ptx\": ");
    write_string(out, bundle->ptx);
    text_put(out, "\n}\n");
}
