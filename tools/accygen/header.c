/* --emit c: the PTX, a table of its kernels, and each pipeline as a function over runtime.h. */
#include "accygen.h"
#include "runtime.h"

#include <inttypes.h>
#include <stdlib.h>

_Static_assert((int)ACCYGEN_ALIGNMENT == WORKSPACE_ALIGNMENT &&
                   (int)ACCYGEN_MAX_PARAMETERS == ACCY_MAX_PARAMS &&
                   (int)ACCYGEN_MAX_MULTIPROCESSORS == MAX_MULTIPROCESSORS,
               "the runtime follows the executor");

static const char *const runtime_lines[] = {
#include "runtime.inc"
};

/* The underscore keeps a pipeline's names apart from keywords and from the function's own. */
static const struct syntax c_syntax = {"accygen_", "(", ")", "", "_", "u", "choose"};

struct writer {
    struct expressions e;
    uint32_t indent;
};

static void begin_line(const struct writer *w, const char *text) {
    text_printf(w->e.out, "%*s%s", (int)(4 * w->indent), "", text);
}

/* In quotes, as printable ASCII. Two question marks could start a trigraph. */
static void write_string(struct text *out, const char *text, size_t length) {
    text_put(out, "\"");
    for (const char *c = text; c < text + length; c++) {
        if (strchr("\"\\\n\t", *c))
            text_printf(out, "\\%c", *c == '\n' ? 'n' : *c == '\t' ? 't' : *c);
        else if (*c < ' ' || *c > '~' || (*c == '?' && c > text && c[-1] == '?'))
            text_printf(out, "\\%03o", (unsigned char)*c);
        else
            text_append(out, c, 1);
    }
    text_put(out, "\"");
}

static void write_ptx(struct text *out, const struct bundle *bundle) {
    text_printf(out, "\n/* For sm_%u and later GPUs. */\nstatic const char %s_ptx[] =", bundle->target->arch,
                bundle->name);
    for (const char *line = bundle->ptx; *line;) {
        size_t length = strcspn(line, "\n");
        length += line[length] != '\0';
        text_put(out, "\n    ");
        write_string(out, line, length);
        line += length;
    }
    text_put(out, ";\n\n");
}

static void write_parameters(struct text *out, const struct bundle *bundle, uint32_t kernel) {
    accy_artifact_info info = artifact_info(bundle->artifacts[kernel]);
    text_printf(out, "static const accygen_parameter %s_parameters_%u[] = {\n", bundle->name, kernel);
    for (const accy_param_info *param = info.params; param < info.params + info.param_count; param++) {
        accy_bound bound =
            param->access ? (accy_bound){0} : member_bound(&bundle->artifacts[kernel]->member, param);
        text_printf(out, "    {\"%s\", \"%s\", %d, %" PRIu64 "u, %" PRIu64 "u, %" PRIu64 "u},\n", param->name,
                    accy_type_name(param->type), param->access != ACCY_SCALAR, bound.least, bound.greatest,
                    bound.step);
    }
    text_put(out, "};\n");
}

static void write_kernels(struct text *out, const struct bundle *bundle) {
    const char *name = bundle->name;
    for (uint32_t i = 0; i < bundle->artifact_count; i++)
        write_parameters(out, bundle, i);
    text_printf(out, "\nenum { %s_kernel_count = %u };\nstatic const accygen_kernel %s_kernels[] = {\n", name,
                bundle->artifact_count, name);
    for (uint32_t i = 0; i < bundle->artifact_count; i++) {
        accy_artifact_info info = artifact_info(bundle->artifacts[i]);
        text_printf(out, "    {\"%s\", %u, %u, %u, %u, ", info.entry, info.threads, info.dynamic_shared_bytes,
                    info.cooperative, info.any_grid);
        if (info.extent)
            text_printf(out, "\"%s\"", info.extent);
        else
            text_put(out, "NULL");
        text_printf(out, ", %" PRIu64 "u, %u, %s_parameters_%u},\n", info.extent_per_block, info.param_count,
                    name, i);
    }
    text_put(out, "};\n");
}

/* The innermost repeat in which the node was made, or NULL. */
static const struct step *repeat_of(const accy_pipeline *p, uint32_t node) {
    const struct step *found = NULL;
    for (const struct step *step = p->steps; step < p->steps + p->step_count; step++)
        if (step->kind == STEP_REPEAT && step->index < node && node < step->end_node)
            found = step;
    return found;
}

static void write_definitions(const struct writer *w, const struct step *repeat) {
    for (uint32_t node = 0; node < w->e.pipeline->node_count; node++) {
        if (!w->e.definition[node] || repeat_of(w->e.pipeline, node) != repeat)
            continue;
        begin_line(w, "const uint64_t ");
        write_node(&w->e, node);
        text_put(w->e.out, " = ");
        write_meaning(&w->e, node);
        text_put(w->e.out, ";\n");
    }
}

/* The first address that lies above these intermediates. */
static void write_above(const struct writer *w, uint64_t intermediates) {
    EACH_SET_BIT (i, intermediates) {
        text_printf(w->e.out, "accygen_above(%s_, ", w->e.pipeline->buffers[i].name);
    }
    text_put(w->e.out, "base");
    for (int open = __builtin_popcountll(intermediates); open; open--)
        text_put(w->e.out, ")");
}

static void write_stage(const struct writer *w, uint32_t at) {
    struct text *out = w->e.out;
    const struct step *step = &w->e.pipeline->steps[at];
    const struct links *links = step->links;
    begin_line(w, "{ /* ");
    text_printf(out, "%s */\n", step->text);
    begin_line(w, "    uint64_t arguments[] = {");
    for (const struct binding *binding = links->bindings; binding < links->bindings + links->count;
         binding++) {
        text_put(out, binding > links->bindings ? ", " : "");
        write_argument(&w->e, binding);
        text_put(out, w->e.pipeline->nodes[binding->node].roots ? ".address" : "");
    }
    text_put(out, "};\n");
    begin_line(w, "    ");
    if (step->callee) {
        text_printf(out, "%s_pipeline_%u(walk, ", w->e.bundle->name,
                    position_of(w->e.bundle, step->callee->serial));
        write_above(w, step->living);
    } else {
        text_printf(out, "accygen_launch(walk, %u, ", position_of(w->e.bundle, links->artifact->serial));
        write_grid(&w->e, links);
    }
    text_put(out, ", arguments);\n");
    begin_line(w, "}\n");
}

static void write_steps(struct writer *w, uint32_t first, uint32_t end);

static void write_block(struct writer *w, uint32_t at) {
    const struct step *step = &w->e.pipeline->steps[at];
    bool repeats = step->kind == STEP_REPEAT;
    begin_line(w, repeats ? "for (" : "if (");
    if (repeats)
        text_printf(w->e.out, "uint64_t %s_ = 0; !walk->error && accygen_less(%s_, ", step->text, step->text);
    write_node(&w->e, step->node);
    if (repeats)
        text_printf(w->e.out, "); %s_++", step->text);
    text_put(w->e.out, ") {\n");
    w->indent++;
    write_definitions(w, step);
    write_steps(w, at + 1, step->end);
    w->indent--;
    begin_line(w, "}\n");
}

static void write_steps(struct writer *w, uint32_t first, uint32_t end) {
    struct text *out = w->e.out;
    for (uint32_t at = first; at < end; at = w->e.pipeline->steps[at].end) {
        const struct step *step = &w->e.pipeline->steps[at];
        if (!is_kept(w->e.bundle, w->e.pipeline, at))
            continue;
        if (is_stage(step)) {
            write_stage(w, at);
        } else if (step->kind == STEP_FILL) {
            begin_line(w, "accygen_fill(walk, ");
            write_node(&w->e, step->node);
            text_printf(out, ", %u);\n", step->byte);
        } else if (step->kind == STEP_REQUIRE) {
            begin_line(w, "accygen_require(walk, ");
            write_node(&w->e, step->node);
            text_put(out, ", ");
            write_string(out, step->text, strlen(step->text));
            text_put(out, ");\n");
        } else {
            write_block(w, at);
        }
    }
}

static void write_buffers(const struct writer *w) {
    const accy_pipeline *p = w->e.pipeline;
    const struct buffer *buffer = NULL;
    struct text *out = w->e.out;
    for (uint32_t i = 0; (buffer = listed_buffer(p, i)); i++) {
        text_printf(out, "    const accygen_span %s_ = ", buffer->name);
        if (buffer->role == ACCY_INTERMEDIATE) {
            text_put(out, "accygen_place(walk, ");
            write_above(w, buffer->above);
        } else {
            text_printf(out, "accygen_buffer(values[%u]", p->scalar_count + i);
        }
        text_put(out, ", ");
        write_node(&w->e, buffer->extent);
        text_printf(out, ", %u);\n", accy_type_size(buffer->type));
    }
}

static void write_pipeline(struct text *out, const struct bundle *bundle, uint32_t index) {
    const accy_pipeline *p = bundle->pipelines[index];
    struct writer w = {.indent = 1};
    read_expressions(&w.e, bundle, p, &c_syntax, out);
    text_printf(out,
                "\n/* %s */\nstatic void %s_pipeline_%u(accygen_walk *walk, uint64_t base, const uint64_t "
                "*values) {\n"
                "    const uint64_t multiprocessors_ = accygen_min(walk->host->multiprocessors, "
                "ACCYGEN_MAX_MULTIPROCESSORS);\n",
                p->target, bundle->name, index);
    for (uint32_t i = 0; i < p->scalar_count; i++)
        text_printf(out, "    const uint64_t %s_ = values[%u];\n", p->scalars[i], i);
    write_definitions(&w, NULL);
    write_buffers(&w);
    text_put(out, "    (void)base, (void)multiprocessors_");
    for (uint32_t i = 0; i < p->scalar_count; i++)
        text_printf(out, ", (void)%s_", p->scalars[i]);
    for (uint32_t i = 0; listed_buffer(p, i); i++)
        text_printf(out, ", (void)%s_", listed_buffer(p, i)->name);
    text_put(out, ";\n");
    for (uint32_t i = 0; index == bundle->pipeline_count - 1 && i < p->scalar_count; i++) {
        if (bundle->greatest[i] == UINT64_MAX)
            continue;
        begin_line(&w, "accygen_require(walk, ");
        write_bound(&w.e, i, "");
        text_put(out, ");\n");
    }
    write_steps(&w, 0, p->step_count);
    text_put(out, "}\n");
}

static void write_arguments(struct text *out, const char *name, const accy_pipeline *p) {
    text_printf(
        out,
        "\n/* Scalars, none of which has a default, and device addresses. Nothing checks the addresses. */\n"
        "typedef struct %s_args {\n",
        name);
    for (uint32_t i = 0; i < p->scalar_count; i++)
        text_printf(out, "    uint64_t %s;\n", p->scalars[i]);
    for (const struct buffer *buffer = p->buffers; buffer < p->buffers + p->buffer_count; buffer++)
        if (buffer->role != ACCY_INTERMEDIATE)
            text_printf(out, "    uint64_t %s; /* %s, %s%s%s */\n", buffer->name,
                        accy_type_name(buffer->type), buffer->role == ACCY_OPERAND ? "read" : "written",
                        buffer->twin ? "; the same address as " : "", buffer->twin ? buffer->twin : "");
    text_printf(out, "    uint64_t workspace, workspace_bytes;\n} %s_args;\n", name);
}

static void write_values(struct text *out, const accy_pipeline *p) {
    text_put(out, "    const uint64_t values[] = {");
    for (uint32_t i = 0; i < p->scalar_count; i++)
        text_printf(out, "%sargs->%s", i ? ", " : "", p->scalars[i]);
    for (const struct buffer *buffer = p->buffers; buffer < p->buffers + p->buffer_count; buffer++)
        if (buffer->role != ACCY_INTERMEDIATE)
            text_printf(out, ", args->%s", buffer->name);
    text_put(out, "};\n");
}

static void write_interface(struct text *out, const struct bundle *bundle) {
    uint32_t last = bundle->pipeline_count - 1;
    const char *name = bundle->name;
    write_terms(out, bundle);
    write_arguments(out, name, bundle->pipelines[last]);
    if (bundle->bounded)
        text_printf(out,
                    "\n/* A workspace that serves every run, on any device. */\n"
                    "#define %s_max_workspace UINT64_C(%" PRIu64 ")\n",
                    name, bundle->workspace_bytes);
    text_printf(
        out,
        "\n/* A workspace for all scalars up to these. Gives NULL, or why they are refused. */\n"
        "static inline const char *%s_workspace(const accygen_host *host, const %s_args *args, uint64_t "
        "*bytes) {\n"
        "    accygen_range ranges[sizeof %s_terms / sizeof *%s_terms];\n",
        name, name, name, name);
    write_values(out, bundle->pipelines[last]);
    text_printf(
        out,
        "    const char *refusal = accygen_size(%s_pipeline_%u, %s_kernels, host, values, bytes);\n"
        "    if (!refusal)\n"
        "        *bytes = accygen_size_up_to(%s_terms, ranges, sizeof ranges / sizeof *ranges, host, "
        "values);\n"
        "    return refusal;\n}\n"
        "\n/* Enqueues all the work, or none if the scalars or the workspace are refused. Gives NULL or "
        "a message. */\n"
        "static inline const char *%s_run(const accygen_host *host, const %s_args *args) {\n",
        name, last, name, name, name, name);
    write_values(out, bundle->pipelines[last]);
    text_printf(out,
                "    return accygen_run(%s_pipeline_%u, %s_kernels, host, values, args->workspace, "
                "args->workspace_bytes);\n}\n",
                name, last, name);
}

static void write_body(struct text *out, const struct bundle *bundle) {
    for (size_t i = 0; i < COUNT(runtime_lines); i++)
        text_printf(out, "%s\n", runtime_lines[i]);
    write_ptx(out, bundle);
    write_kernels(out, bundle);
    for (uint32_t i = 0; i < bundle->pipeline_count; i++)
        write_pipeline(out, bundle, i);
    if (bundle->pipeline_count)
        write_interface(out, bundle);
}

/* The guard holds a hash of the text, to tell a second inclusion from another header of the same name. */
void write_header(struct text *out, const struct bundle *bundle) {
    const char *name = bundle->name;
    struct text body = {0};
    write_body(&body, bundle);
    out->failed |= body.failed;
    uint64_t hash = body.failed ? 0 : hash_text(HASH_START, body.data);
    text_printf(out,
                "/* Generated by accygen, format %u. */\n#ifndef ACCYGEN_HEADER_%s\n"
                "#define ACCYGEN_HEADER_%s 0x%" PRIx64 "u\n\n%s\n#elif ACCYGEN_HEADER_%s + 0 != 0x%" PRIx64
                "u\n"
                "#error \"another header from accygen has the name %s: give one of them a --name\"\n#endif\n",
                PIPELINES_VERSION, name, name, hash, body.failed ? "" : body.data, name, hash, name);
    free(body.data);
}
