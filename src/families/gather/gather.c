/* Gather: a launch for each column, in which a thread moves fields and not elements, so any width coalesces.
 */
#include "families/blocks/codec.h"
#include "families/families.h"

enum { THREADS = 256, ITEMS = 4 };

struct source {
    accy_val position, exists;
};

/* Past the count there is none, and nothing is flagged. */
static struct source source_of(accy_builder *b, const accy_problem *problem, accy_val result,
                               accy_val count) {
    accy_val position = accy_load_as(b, port(b, problem, PORT_POSITIONS),
                                     accy_min(b, result, accy_sub(b, count, 1)), ACCY_READ_ONLY);
    position = accy_cast(b, ACCY_U64, position); /* a negative one becomes far too large */
    return (struct source){position, accy_lt(b, position, scalar(b, "n"))};
}

/* A warp's results are 32 neighbours, so four of its lanes write a byte each. */
static void gather_validity(accy_builder *b, const accy_problem *problem, accy_val result, accy_val count) {
    struct source source = source_of(b, problem, result, count);
    accy_val valid = accy_const(b, ACCY_PRED, 0);
    ACCY_GUARD_WITH (b, accy_and(b, source.exists, accy_lt(b, result, count)), &valid, 1) {
        valid = validity_bit(b, 0, source.position);
    }
    accy_val bits = accy_shr(b, accy_ballot(b, valid), accy_lane(b));
    ACCY_GUARD_DO (b, accy_and(b, accy_lt(b, result, count), accy_eq(b, accy_and(b, accy_lane(b), 7), 0))) {
        accy_store(b, port(b, problem, PORT_VALIDITY_OUT), accy_shr(b, result, 3), bits);
    }
}

static void gather_tile(accy_builder *b, const accy_problem *problem, accy_val tile, accy_val count) {
    const accy_key *key = problem->keys;
    accy_val from = accy_view(b, port(b, problem, PORT_KEYS_IN), raw_type(key));
    accy_val first = accy_add(b, tile, accy_cast(b, ACCY_U64, accy_thread(b))),
             missing = accy_const(b, ACCY_PRED, 0);
    accy_val fields[ITEMS];
    for (uint32_t i = 0; i < ITEMS; i++) {
        accy_val place = accy_add(b, first, i * THREADS);
        struct source source = source_of(b, problem, accy_div(b, place, key->fields), count);
        missing = accy_or(b, missing, accy_not(b, source.exists));
        fields[i] = accy_const(b, value_type(raw_type(key)), 0);
        ACCY_GUARD_WITH (b, source.exists, &fields[i], 1) {
            fields[i] = accy_load_as(
                b, from, accy_fma(b, source.position, key->fields, accy_rem(b, place, key->fields)),
                ACCY_READ_ONLY);
        }
    }
    accy_val to = accy_slice(b, accy_view(b, port(b, problem, PORT_KEYS_OUT), raw_type(key)), first);
    for (uint32_t i = 0; i < ITEMS; i++) {
        ACCY_GUARD_DO (b, accy_lt(b, accy_add(b, first, i * THREADS), accy_mul(b, count, key->fields))) {
            accy_store(b, to, i * THREADS, fields[i]);
        }
    }
    flag_status(b, missing, ACCY_BAD_POSITION);
    ACCY_GUARD_DO (b, accy_lt(b, tile, count)) {
        for (uint32_t i = 0; key->nulls && i < ITEMS; i++)
            gather_validity(b, problem, accy_add(b, first, i * THREADS), count);
    }
}

static void take_column_body(accy_builder *b, const accy_instance *instance) {
    const accy_problem *problem = instance->problem;
    accy_val count = live_count(b, problem, scalar(b, "k"));
    accy_val first = accy_mul(b, accy_cast(b, ACCY_U64, accy_block(b)), THREADS * ITEMS);
    accy_val step = accy_mul(b, accy_cast(b, ACCY_U64, accy_blocks(b)), THREADS * ITEMS);
    ACCY_FOLD (b, tile, first, accy_mul(b, count, problem->keys->fields), step, NULL, 0) {
        gather_tile(b, problem, tile, count);
    }
}

TUNED_FAMILY(gather, take_column, ACCY_ANY_GRID, "takes the elements of a column at given positions");

/* A count in device memory is checked even with no capacity. Columns of one form share a kernel. */
static void describe(accy_pipeline *p, const accy_problem *problem) {
    for (uint32_t i = 0; i < problem->key_count; i++) {
        accy_key key = {sizeof key, raw_type(&problem->keys[i]), .fields = problem->keys[i].fields,
                        .nulls = problem->keys[i].nulls != 0};
        accy_problem column = {sizeof column, ACCY_GATHER, &key, .index_type = problem->index_type,
                               .count_type = problem->count_type};
        const char *validity = pipeline_text(
            p, ", validity = %s, validity_out = %s, validity_offset = %s", port_name(PORT_VALIDITY, i).text,
            port_name(PORT_VALIDITY_OUT, i).text, numbered_name("validity_offset", i).text);
        accy_pipeline_stage(
            p, &take_column_family, ACCY_STRUCT(accy_instance, THREADS, .problem = &column),
            "grid = max(min(ceil(k * %u, %u), %u), %u), keys_in = view(%s), keys_out = view(%s)%s",
            key.fields, THREADS * ITEMS, INT32_MAX, problem->count_type != ACCY_NONE,
            port_name(PORT_KEYS_IN, i).text, port_name(PORT_KEYS_OUT, i).text, key.nulls ? validity : "");
    }
}

static const struct structure structure = {"auto", "a launch for each column", ACCY_GATHER, describe};
static const accy_family *const families[] = {&take_column_family, NULL};
static const struct structure *const structures[] = {&structure, NULL};
const struct catalogue gather_catalogue = {families, structures};
