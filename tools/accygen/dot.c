/* --emit dot: stages are boxes, buffers are ellipses, and each pipeline, when and repeat is a frame. */
#include "accygen.h"

struct drawing {
    struct text *out;
    const struct bundle *bundle;
    const accy_pipeline *p;
    uint32_t index, stages;
};

static void draw_buffer(struct text *out, uint32_t pipeline, const char *name, accy_type type,
                        accy_role role) {
    static const char *const fills[] = {"#dbeafe", "#dcfce7", "white"};
    text_printf(out, "  p%u_b_%s [label=\"%s: %s\", shape=ellipse, fillcolor=\"%s\"];\n", pipeline, name,
                name, accy_type_name(type), fills[role]);
}

static void draw_edge(struct text *out, uint32_t pipeline, uint32_t step, const char *buffer,
                      accy_access access) {
    if (access == ACCY_READ)
        text_printf(out, "  p%u_b_%s -> p%u_s%u;\n", pipeline, buffer, pipeline, step);
    else
        text_printf(out, "  p%u_s%u -> p%u_b_%s%s;\n", pipeline, step, pipeline, buffer,
                    access == ACCY_UPDATE ? " [dir=both]" : "");
}

static void draw_steps(struct drawing *d, uint32_t first, uint32_t end) {
    for (uint32_t at = first; at < end; at = d->p->steps[at].end) {
        const struct step *step = &d->p->steps[at];
        if (!is_kept(d->bundle, d->p, at))
            continue;
        if (step->kind == STEP_LAUNCH) {
            const struct member *member = &step->links->artifact->member;
            text_printf(d->out, "  p%u_s%u [label=\"%u. %s\\n%u threads\"];\n", d->index, at, ++d->stages,
                        member->family.name, member->instance.threads);
        } else if (step->kind == STEP_CALL) {
            text_printf(d->out, "  p%u_s%u [label=\"%u. %s\", peripheries=2];\n", d->index, at, ++d->stages,
                        step->text);
        } else if (step->kind == STEP_FILL) {
            text_printf(d->out, "  p%u_s%u [label=\"fill with %u\"];\n", d->index, at, step->byte);
        } else if (step->kind != STEP_REQUIRE) {
            text_printf(d->out, "  subgraph cluster_p%u_s%u {\n  style=dashed;\n  label=\"%s %s\";\n",
                        d->index, at, step->kind == STEP_WHEN ? "when" : "repeat", step->source);
            draw_steps(d, at + 1, step->end);
            text_put(d->out, "  }\n");
        }
    }
}

static void draw_edges(const struct drawing *d, uint32_t at, uint32_t node, accy_access access) {
    EACH_SET_BIT (i, d->p->nodes[node].roots) {
        draw_edge(d->out, d->index, at, d->p->buffers[i].name, access);
    }
}

static void draw_pipeline(struct text *out, const struct bundle *bundle, uint32_t index) {
    const accy_pipeline *p = bundle->pipelines[index];
    struct drawing d = {out, bundle, p, index};
    text_printf(out, "  subgraph cluster_p%u {\n  label=\"%s\";\n", index, p->target);
    const struct buffer *buffer = NULL;
    for (uint32_t i = 0; (buffer = listed_buffer(p, i)); i++)
        draw_buffer(out, index, buffer->name, buffer->type, buffer->role);
    draw_steps(&d, 0, p->step_count);
    for (uint32_t at = 0; at < p->step_count; at++) {
        const struct links *links = p->steps[at].links;
        if (!is_kept(bundle, p, at))
            continue;
        draw_edges(&d, at, p->steps[at].node, ACCY_WRITE);
        for (uint32_t i = 0; links && i < links->count; i++)
            draw_edges(&d, at, links->bindings[i].node, links->bindings[i].param.access);
    }
    text_put(out, "  }\n");
}

static void draw_kernel(struct text *out, accy_artifact *artifact) {
    accy_artifact_info info = artifact_info(artifact);
    text_printf(out, "  p0_s0 [label=\"%s\"];\n", info.target);
    for (const accy_param_info *param = info.params; param < info.params + info.param_count; param++) {
        if (param->access == ACCY_SCALAR)
            continue;
        draw_buffer(out, 0, param->name, param->type,
                    param->access == ACCY_READ ? ACCY_OPERAND : ACCY_RESULT);
        draw_edge(out, 0, 0, param->name, param->access);
    }
}

void write_dot(struct text *out, const struct bundle *bundle) {
    text_printf(out,
                "digraph \"%s\" {\n  graph [fontname=Helvetica, fontsize=11, ranksep=0.25];\n"
                "  node [fontname=Helvetica, fontsize=11, shape=box, style=filled, fillcolor=\"#f3f4f6\", "
                "height=0.3];\n",
                bundle->name);
    for (uint32_t i = bundle->pipeline_count; i--;)
        draw_pipeline(out, bundle, i);
    if (!bundle->pipeline_count)
        draw_kernel(out, bundle->artifacts[0]);
    text_put(out, "}\n");
}
