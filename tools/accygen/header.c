/* --emit c: the PTX, a table of its kernels, and each pipeline as a function over runtime.h. */
#include "accygen.h"
#include "runtime.h"

#include <inttypes.h>

_Static_assert((int)ACCYGEN_ALIGNMENT == WORKSPACE_ALIGNMENT &&
                   (int)ACCYGEN_MAX_PARAMETERS == ACCY_MAX_PARAMS &&
                   (int)ACCYGEN_MAX_MULTIPROCESSORS == MAX_MULTIPROCESSORS,
               "the runtime follows the executor");

static const char *const runtime_lines[] = {
#include "runtime.inc"
};

/* The underscore keeps a pipeline's names apart from keywords and from the function's own. */
static const struct syntax c_syntax = {"accygen_", "(", ")", "", "_", "u", "choose", "\\%03o"};

struct writer {
    struct expressions e;
    const struct subject *subject;
    uint32_t indent;
};

static void begin_line(const struct writer *w, const char *text) {
    fprintf(w->e.out, "%*s%s", (int)(4 * w->indent), "", text);
}

static void write_ptx(FILE *out, const struct subject *subject) {
    fprintf(out, "\n/* For sm_%u and later GPUs. */\nstatic const char %s_ptx[] =", subject->target->arch,
            subject->name);
    for (const char *line = subject->ptx; *line;) {
        size_t length = strcspn(line, "\n");
        length += line[length] != '\0';
        fputs("\n    ", out);
        write_string(out, &c_syntax, line, length);
        line += length;
    }
    fputs(";\n\n", out);
}

static void write_parameters(FILE *out, const struct subject *subject, uint32_t kernel) {
    accy_artifact_info info = artifact_info(subject->artifacts[kernel]);
    fprintf(out, "static const accygen_parameter %s_parameters_%u[] = {\n", subject->name, kernel);
    for (const accy_param_info *param = info.params; param < info.params + info.param_count; param++) {
        accy_bound bound =
            param->access ? (accy_bound){0} : member_bound(&subject->artifacts[kernel]->member, param);
        fprintf(out, "    {\"%s\", \"%s\", %d, %" PRIu64 "u, %" PRIu64 "u, %" PRIu64 "u},\n", param->name,
                accy_type_name(param->type), param->access != ACCY_SCALAR, bound.least, bound.greatest,
                bound.step);
    }
    fputs("};\n", out);
}

static void write_kernels(FILE *out, const struct subject *subject) {
    const char *name = subject->name;
    for (uint32_t i = 0; i < subject->artifact_count; i++)
        write_parameters(out, subject, i);
    fprintf(out, "\nenum { %s_kernel_count = %u };\nstatic const accygen_kernel %s_kernels[] = {\n", name,
            subject->artifact_count, name);
    for (uint32_t i = 0; i < subject->artifact_count; i++) {
        accy_artifact_info info = artifact_info(subject->artifacts[i]);
        fprintf(out, "    {\"%s\", %u, %u, %u, %u, ", info.entry, info.threads, info.dynamic_shared_bytes,
                info.cooperative, info.any_grid);
        if (info.extent)
            fprintf(out, "\"%s\"", info.extent);
        else
            fputs("NULL", out);
        fprintf(out, ", %" PRIu64 "u, %u, %s_parameters_%u},\n", info.extent_per_block, info.param_count,
                name, i);
    }
    fputs("};\n", out);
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
        fputs(" = ", w->e.out);
        write_meaning(&w->e, node);
        fputs(";\n", w->e.out);
    }
}

/* The first address that lies above these intermediates. */
static void write_above(const struct writer *w, uint64_t intermediates) {
    EACH_SET_BIT (i, intermediates) {
        fprintf(w->e.out, "accygen_above(%s_, ", w->e.pipeline->buffers[i].name);
    }
    fputs("base", w->e.out);
    for (int open = __builtin_popcountll(intermediates); open; open--)
        fputs(")", w->e.out);
}

static void write_stage(const struct writer *w, uint32_t at) {
    FILE *out = w->e.out;
    const struct step *step = &w->e.pipeline->steps[at];
    const struct links *links = step->links;
    begin_line(w, "{ /* ");
    fprintf(out, "%s */\n", step->text);
    begin_line(w, "    uint64_t arguments[] = {");
    for (const struct binding *binding = links->bindings; binding < links->bindings + links->count;
         binding++) {
        fputs(binding > links->bindings ? ", " : "", out);
        write_node(&w->e, binding->node);
        fputs(w->e.pipeline->nodes[binding->node].roots ? ".address" : "", out);
    }
    fputs("};\n", out);
    begin_line(w, "    ");
    if (step->callee) {
        fprintf(out, "%s_pipeline_%u(walk, ", w->subject->name, pipeline_index(w->subject, step->callee));
        write_above(w, step->living);
    } else {
        fprintf(out, "accygen_launch(walk, %u, ", artifact_index(w->subject, links->artifact));
        write_grid(&w->e, links);
    }
    fputs(", arguments);\n", out);
    begin_line(w, "}\n");
}

static void write_steps(struct writer *w, uint32_t first, uint32_t end);

static void write_block(struct writer *w, uint32_t at) {
    const struct step *step = &w->e.pipeline->steps[at];
    bool repeats = step->kind == STEP_REPEAT;
    begin_line(w, repeats ? "for (" : "if (");
    if (repeats)
        fprintf(w->e.out, "uint64_t %s_ = 0; !walk->error && accygen_less(%s_, ", step->text, step->text);
    write_node(&w->e, step->node);
    if (repeats)
        fprintf(w->e.out, "); %s_++", step->text);
    fputs(") {\n", w->e.out);
    w->indent++;
    write_definitions(w, step);
    write_steps(w, at + 1, step->end);
    w->indent--;
    begin_line(w, "}\n");
}

static void write_steps(struct writer *w, uint32_t first, uint32_t end) {
    FILE *out = w->e.out;
    for (uint32_t at = first; at < end; at = w->e.pipeline->steps[at].end) {
        const struct step *step = &w->e.pipeline->steps[at];
        if (is_stage(step)) {
            write_stage(w, at);
        } else if (step->kind == STEP_FILL) {
            begin_line(w, "accygen_fill(walk, ");
            write_node(&w->e, step->node);
            fprintf(out, ", %u);\n", step->byte);
        } else if (step->kind == STEP_REQUIRE) {
            begin_line(w, "accygen_require(walk, ");
            write_node(&w->e, step->node);
            fputs(", ", out);
            write_string(out, &c_syntax, step->text, strlen(step->text));
            fputs(");\n", out);
        } else {
            write_block(w, at);
        }
    }
}

static void write_buffers(const struct writer *w) {
    const accy_pipeline *p = w->e.pipeline;
    const struct buffer *buffer = NULL;
    FILE *out = w->e.out;
    for (uint32_t i = 0; (buffer = listed_buffer(p, i)); i++) {
        fprintf(out, "    const accygen_span %s_ = ", buffer->name);
        if (buffer->role == ACCY_INTERMEDIATE) {
            fputs("accygen_place(walk, ", out);
            write_above(w, buffer->above);
        } else {
            fprintf(out, "accygen_buffer(values[%u]", p->scalar_count + i);
        }
        fputs(", ", out);
        write_node(&w->e, buffer->extent);
        fprintf(out, ", %u);\n", accy_type_size(buffer->type));
    }
}

static void write_pipeline(FILE *out, const struct subject *subject, uint32_t index) {
    const accy_pipeline *p = subject->pipelines[index];
    struct writer w = {.subject = subject, .indent = 1};
    read_expressions(&w.e, p, &c_syntax, out);
    fprintf(out,
            "\n/* %s */\nstatic void %s_pipeline_%u(accygen_walk *walk, uint64_t base, const uint64_t "
            "*values) {\n"
            "    const uint64_t multiprocessors_ = accygen_min(walk->host->multiprocessors, "
            "ACCYGEN_MAX_MULTIPROCESSORS);\n",
            p->target, subject->name, index);
    for (uint32_t i = 0; i < p->scalar_count; i++)
        fprintf(out, "    const uint64_t %s_ = values[%u];\n", p->scalars[i], i);
    write_definitions(&w, NULL);
    write_buffers(&w);
    fputs("    (void)base, (void)multiprocessors_", out);
    for (uint32_t i = 0; i < p->scalar_count; i++)
        fprintf(out, ", (void)%s_", p->scalars[i]);
    for (uint32_t i = 0; listed_buffer(p, i); i++)
        fprintf(out, ", (void)%s_", listed_buffer(p, i)->name);
    fputs(";\n", out);
    write_steps(&w, 0, p->step_count);
    fputs("}\n", out);
}

static void write_arguments(FILE *out, const char *name, const accy_pipeline *p) {
    fprintf(
        out,
        "\n/* Scalars, none of which has a default, and device addresses. Nothing checks the addresses. */\n"
        "typedef struct %s_args {\n",
        name);
    for (uint32_t i = 0; i < p->scalar_count; i++)
        fprintf(out, "    uint64_t %s;\n", p->scalars[i]);
    for (const struct buffer *buffer = p->buffers; buffer < p->buffers + p->buffer_count; buffer++)
        if (buffer->role != ACCY_INTERMEDIATE)
            fprintf(out, "    uint64_t %s; /* %s, %s%s%s */\n", buffer->name, accy_type_name(buffer->type),
                    buffer->role == ACCY_OPERAND ? "read" : "written",
                    buffer->twin ? "; the same address as " : "", buffer->twin ? buffer->twin : "");
    fprintf(out, "    uint64_t workspace, workspace_bytes;\n} %s_args;\n", name);
}

static void write_values(FILE *out, const accy_pipeline *p) {
    fputs("    const uint64_t values[] = {", out);
    for (uint32_t i = 0; i < p->scalar_count; i++)
        fprintf(out, "%sargs->%s", i ? ", " : "", p->scalars[i]);
    for (const struct buffer *buffer = p->buffers; buffer < p->buffers + p->buffer_count; buffer++)
        if (buffer->role != ACCY_INTERMEDIATE)
            fprintf(out, ", args->%s", buffer->name);
    fputs("};\n", out);
}

static void write_interface(FILE *out, const struct subject *subject) {
    uint32_t last = subject->pipeline_count - 1;
    const char *name = subject->name;
    write_arguments(out, name, subject->pipelines[last]);
    fprintf(out,
            "\n/* The workspace for exactly these scalars. Gives NULL, or why they are refused. */\n"
            "static inline const char *%s_workspace(const accygen_host *host, const %s_args *args, uint64_t "
            "*bytes) {\n",
            name, name);
    write_values(out, subject->pipelines[last]);
    fprintf(out,
            "    return accygen_size(%s_pipeline_%u, %s_kernels, host, values, bytes);\n}\n"
            "\n/* Enqueues all the work, or none if the scalars or the workspace are refused. Gives NULL or "
            "a message. */\n"
            "static inline const char *%s_run(const accygen_host *host, const %s_args *args) {\n",
            name, last, name, name, name);
    write_values(out, subject->pipelines[last]);
    fprintf(out,
            "    return accygen_run(%s_pipeline_%u, %s_kernels, host, values, args->workspace, "
            "args->workspace_bytes);\n}\n",
            name, last, name);
}

void write_header(FILE *out, const struct subject *subject) {
    fprintf(
        out,
        "/* Generated by accygen, format %u. */\n#ifndef ACCYGEN_HEADER_%s\n#define ACCYGEN_HEADER_%s\n\n",
        FORMAT_VERSION, subject->name, subject->name);
    for (size_t i = 0; i < COUNT(runtime_lines); i++)
        fprintf(out, "%s\n", runtime_lines[i]);
    write_ptx(out, subject);
    write_kernels(out, subject);
    for (uint32_t i = 0; i < subject->pipeline_count; i++)
        write_pipeline(out, subject, i);
    if (subject->pipeline_count)
        write_interface(out, subject);
    fputs("\n#endif\n", out);
}
