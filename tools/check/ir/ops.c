/* Every op on every type that it takes, on pairs of edge values: the constant folder and the device against
 * the reference. A type's ops are the rows of one kernel's results, and its threads are the columns. */
#include "check/ir/forms.h"
#include "ir/builder.h"

#include <inttypes.h>
#include <stdio.h>

/* An operand has the type that the op works on, or is a count or a condition. */
enum { OWN_TYPE, COUNTS, CONDITIONS, OPERAND_KINDS, POSITIONS = 3, NO_POSITION = POSITIONS };
/* What a result is before the run. */
enum { UNDEFINED = 0xbad, TO_BE_WRITTEN = 0xc3c3 };

/* A form on the columns' operands. A constant in the place of one meets the builder's rewriting, and is an
 * immediate in the PTX. */
struct table_row {
    const struct form *form;
    uint32_t constant_position;
    uint64_t constant;
};

struct table {
    struct checker *checker;
    struct arena arena;
    accy_type type;
    struct form forms[MAX_FORMS];
    struct table_row *rows;
    uint32_t form_count, row_count, columns;
    uint64_t *operands, *results;
};

static uint64_t operand_count(const struct table *t) {
    return OPERAND_KINDS * POSITIONS * t->columns;
}

static uint64_t result_count(const struct table *t) {
    return t->row_count * t->columns;
}

static uint32_t operands_at(const struct table *t, accy_type type, uint32_t position) {
    uint32_t kind = type == t->type ? OWN_TYPE : type == ACCY_U32 ? COUNTS : CONDITIONS;
    return (kind * POSITIONS + position) * t->columns;
}

/* All pairs of edges with a third one that varies, and then random values. */
static void fill_operands(const struct table *t, accy_type type, uint64_t *state) {
    for (uint32_t column = 0; column < t->columns; column++) {
        uint32_t x = column / EDGE_VALUES, y = column % EDGE_VALUES;
        const uint32_t edges[POSITIONS] = {x, y, (x + 5 * y) % EDGE_VALUES};
        for (uint32_t i = 0; i < POSITIONS; i++)
            t->operands[operands_at(t, type, i) + column] =
                x < EDGE_VALUES ? edge_value(type, edges[i]) : random_value(type, state);
    }
}

/* The builder rewrites an op by its second operand, so that takes each edge. The others take one, unless the
 * check is thorough. */
static void list_rows(struct table *t, const struct form *form, uint64_t *state) {
    t->rows[t->row_count++] = (struct table_row){form, NO_POSITION};
    for (uint32_t position = 0; position < form_arity(form); position++) {
        bool rewritten = position == 1 && form_arity(form) == 2 && form->type == form->result &&
                         op_info[form->op].kind == KIND_PURE && !type_in(form->type, FLOATS);
        uint64_t chosen = random_next(state) % EDGE_VALUES;
        for (uint32_t edge = 0; edge < EDGE_VALUES; edge++)
            if (edge == chosen || (!form->space && (rewritten || t->checker->effort > EFFORT_QUICK)))
                t->rows[t->row_count++] =
                    (struct table_row){form, position, edge_value(operand_type(form, position), edge)};
    }
}

/* The operands of the warp that a column is in. */
struct warp_operands {
    const uint64_t *of[POSITIONS];
    uint64_t constants[WARP_SIZE];
};

static void find_operands(const struct table *t, const struct table_row *row, uint32_t first,
                          struct warp_operands *operands) {
    EACH_LANE (lane)
        operands->constants[lane] = row->constant;
    for (uint32_t i = 0; i < POSITIONS; i++)
        operands->of[i] = i == row->constant_position
                              ? operands->constants
                              : t->operands + operands_at(t, operand_type(row->form, i), i) + first;
}

static void mark_results(const struct table *t, const struct table_row *row, uint64_t *results) {
    struct warp_operands x;
    for (uint32_t first = 0; first < t->columns; first += WARP_SIZE) {
        find_operands(t, row, first, &x);
        EACH_LANE (lane)
            results[first + lane] =
                reference_is_defined(row->form, x.of[0][lane], x.of[1][lane]) ? TO_BE_WRITTEN : UNDEFINED;
    }
}

static accy_status create_table(struct table *t, accy_error *error) {
    uint64_t state = t->checker->seed;
    t->columns = (uint32_t)round_up(
        EDGE_VALUES * EDGE_VALUES + (t->checker->effort == EFFORT_QUICK ? 64 : 1500), FORM_THREADS);
    t->form_count = list_forms(t->type, t->forms);
    if (!(t->rows = arena_alloc(&t->arena, t->form_count * (1 + POSITIONS * EDGE_VALUES) * sizeof *t->rows)))
        return out_of_memory(error);
    for (uint32_t i = 0; i < t->form_count; i++)
        list_rows(t, &t->forms[i], &state);

    t->operands = arena_alloc(&t->arena, operand_count(t) * sizeof(uint64_t));
    t->results = arena_alloc(&t->arena, result_count(t) * sizeof(uint64_t));
    if (!t->operands || !t->results)
        return out_of_memory(error);
    fill_operands(t, t->type, &state);
    fill_operands(t, ACCY_U32, &state);
    fill_operands(t, ACCY_PRED, &state);
    for (uint32_t i = 0; i < t->row_count; i++)
        mark_results(t, &t->rows[i], t->results + i * t->columns);
    return ACCY_OK;
}

static void build_row(const struct table *t, const struct form_kernel *k, uint32_t index) {
    accy_builder *b = k->b;
    const struct table_row *row = &t->rows[index];
    accy_val in = accy_slice(b, k->in, k->thread), out = accy_slice(b, k->out, k->thread);
    accy_val operands[POSITIONS] = {{0}}, defined = accy_const(b, ACCY_PRED, 1);
    for (uint32_t i = 0; i < form_arity(row->form); i++) {
        accy_type type = operand_type(row->form, i);
        operands[i] =
            i == row->constant_position
                ? accy_const(b, type, row->constant)
                : value_from_bits(b, type, accy_load_as(b, in, operands_at(t, type, i), ACCY_READ_ONLY));
    }
    if (divides_integers(row->form))
        defined = accy_ne(b, accy_load(b, out, index * t->columns), UNDEFINED);
    ACCY_GUARD_DO (b, defined) {
        accy_store(b, out, index * t->columns, bits_from_value(b, build_form(k, row->form, operands)));
    }
}

static accy_status run_table(const struct table *t, accy_error *error) {
    struct form_kernel k = form_kernel_create("edge_values");
    for (uint32_t i = 0; i < t->row_count; i++)
        build_row(t, &k, i);
    accy_kernel *kernel = NULL;
    TRY(accy_builder_finish(k.b, &kernel, error));
    struct form_launch launch = {t->columns / FORM_THREADS, t->operands, t->results, operand_count(t),
                                 result_count(t)};
    accy_status status = form_kernel_run(t->checker->context, kernel, &launch, error);
    accy_kernel_destroy(kernel);
    return status;
}

static accy_status compare(const char *source, const struct form *form, const struct warp_operands *x,
                           uint32_t lane, uint64_t got, accy_error *error) {
    uint64_t want = reference_result(form, x->of, lane);
    if (results_agree(form, got, want))
        return ACCY_OK;
    return mismatch(error,
                    "%s gives %#" PRIx64 ", not %#" PRIx64 ", for %#" PRIx64 ", %#" PRIx64 ", %#" PRIx64,
                    source, got, want, x->of[0][lane], x->of[1][lane], x->of[2][lane]);
}

static accy_status compare_folded(const struct form_kernel *k, const struct form *form,
                                  const struct warp_operands *x, uint32_t lane, accy_error *error) {
    accy_val operands[POSITIONS];
    for (uint32_t i = 0; i < POSITIONS; i++)
        operands[i] = accy_const(k->b, operand_type(form, i), x->of[i][lane]);
    accy_val result = build_form(k, form, operands);
    if (accy_type_of(k->b, result) != form->result || k->b->kernel->insts[result.id].op != OP_CONST)
        return mismatch(error, "constants do not fold to a %s", accy_type_name(form->result));
    return compare("the folder", form, x, lane, k->b->kernel->insts[result.id].imm, error);
}

/* `folder` is NULL for a row that it has no part in. */
static accy_status compare_row(const struct table *t, const struct table_row *row,
                               const struct form_kernel *folder, accy_error *error) {
    const uint64_t *results = t->results + (row - t->rows) * t->columns;
    const char *source =
        row->constant_position == NO_POSITION ? "the device" : "the device, with a constant,";
    struct warp_operands x;
    for (uint32_t first = 0; first < t->columns; first += WARP_SIZE) {
        find_operands(t, row, first, &x);
        EACH_LANE (lane) {
            if (!reference_is_defined(row->form, x.of[0][lane], x.of[1][lane]))
                continue;
            TRY(compare(source, row->form, &x, lane, results[first + lane], error));
            if (folder)
                TRY(compare_folded(folder, row->form, &x, lane, error));
        }
    }
    return ACCY_OK;
}

static void check_form(const struct table *t, const struct form *form) {
    struct form_kernel folder = form_kernel_create("folded");
    accy_status status = ACCY_OK;
    accy_error error = {0};
    for (const struct table_row *row = t->rows; row < t->rows + t->row_count && !status; row++) {
        bool folds = op_info[form->op].kind == KIND_PURE && row->constant_position == NO_POSITION;
        if (row->form == form)
            status = compare_row(t, row, folds ? &folder : NULL, &error);
    }
    (void)accy_builder_finish(folder.b, NULL, NULL);

    char access[64] = "";
    if (form->space)
        (void)snprintf(access, sizeof access, " (%s, %u of %s, atomic op %u%s)",
                       form->space == SPACE_GLOBAL ? "global" : "shared", form->width,
                       accy_type_name(form->element), form->atomic, form->gives_old ? ", old value" : "");
    check_result(t->checker, status, &error, "%s of %s to %s%s", op_info[form->op].name,
                 accy_type_name(form->type), accy_type_name(form->result), access);
}

void check_ir_ops(struct checker *checker) {
    check_block_ops(checker);
    for (uint32_t i = 0; i < VALUE_TYPES; i++) {
        struct table t = {checker, .type = value_types[i]};
        accy_error error = {0};
        accy_status status = create_table(&t, &error);
        status = status ? status : run_table(&t, &error);
        check_result(checker, status, &error, "the kernel of all ops on %s", accy_type_name(t.type));
        for (uint32_t f = 0; !status && f < t.form_count; f++)
            check_form(&t, &t.forms[f]);
        arena_free(&t.arena);
    }
}
