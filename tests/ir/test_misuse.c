/* A misused builder gives an error that names the line and the cause, and no kernel. */
#include "support.h"

#include <stdio.h>

static accy_builder *b;
static accy_val word, wide, real, truth, input, output, tile;

static void start(void) {
    b = accy_builder_create("misused", 64);
    input = accy_param(b, "input", ACCY_U32, ACCY_READ);
    output = accy_param(b, "output", ACCY_U32, ACCY_WRITE);
    tile = accy_shared(b, "tile", ACCY_U32, 64);
    word = accy_thread(b);
    wide = accy_cast(b, ACCY_U64, word);
    real = accy_cast(b, ACCY_F32, word);
    truth = accy_eq(b, word, 0);
}

static accy_status finish(void) {
    accy_kernel *kernel = (accy_kernel *)&error;
    accy_status status = accy_builder_finish(b, &kernel, &error);
    assert_true(!status == (kernel != NULL));
    accy_kernel_destroy(kernel);
    return status;
}

static void assert_fails_at(int line, const char *cause) {
    char place[64];
    int length = snprintf(place, sizeof place, "test_misuse.c:%d: ", line);
    assert_status_at(finish(), ACCY_ERR_KERNEL, cause, __FILE__, line);
    if (strncmp(error.message, place, (size_t)length) != 0)
        fail_msg("\"%s\" does not start with \"%s\"", error.message, place);
}

/* Each use must fit on one line. */
#define REFUSED(cause, call) (start(), (void)(call), assert_fails_at(__LINE__, cause))

static void wrong_types(void **state) {
    (void)state;
    REFUSED("add: the operands must be of one type (operands: u32, u64)", accy_add(b, word, wide));
    REFUSED("and: it does not take this type", accy_and(b, real, real));
    REFUSED("does not take this type", accy_add(b, truth, truth));
    REFUSED("(operands: u32 buffer, u32)", accy_add(b, input, 1));
    REFUSED("does not take this type", accy_neg(b, word));
    REFUSED("does not take this type", accy_warp_sum(b, wide));
    REFUSED("does not take this type", accy_ballot(b, word));
    REFUSED("must be a u32", accy_shl(b, wide, wide));
    REFUSED("must be a u32", accy_shuffle(b, wide, real));
    REFUSED("must be a predicate", accy_select(b, word, 1, 2));
    REFUSED("one type and space", accy_select(b, truth, input, tile));
    REFUSED("of one width", accy_bitcast(b, ACCY_F64, word));
    REFUSED("only numbers", accy_cast(b, ACCY_U8, word));
    REFUSED("only numbers", accy_cast(b, 1000, word));
    REFUSED("no value has this type", accy_const(b, ACCY_F16, 0));
    REFUSED("f32 and f64, not u32", accy_float(b, ACCY_U32, 1.5));
    REFUSED("needs accy_const", accy_add(b, wide, INT64_C(1) << 32));
    REFUSED("wrong number of operands", accy_op1(b, ACCY_OP_ADD, word));
    REFUSED("does not take this type", accy_sqrt(b, word));
    REFUSED("exp2: it takes an f32 or f64", accy_exp2(b, word));
    REFUSED("log2: it takes an f32 or f64", accy_log2(b, accy_view(b, input, ACCY_F32)));
    REFUSED("there is no op 0", accy_op0(b, 0));
    REFUSED("there is no op", accy_op2(b, OP_STORE, output, word));
}

static accy_val bytes_of(accy_val buffer) {
    return accy_view(b, buffer, ACCY_U8);
}

static void wrong_accesses(void **state) {
    (void)state;
    accy_val values[4] = {{0}};
    REFUSED("must be a buffer", accy_load(b, word, 0));
    REFUSED("index must be an integer", accy_load(b, input, real));
    REFUSED("of the buffer's type", accy_store(b, output, 0, real));
    REFUSED("declared ACCY_READ", accy_store(b, accy_slice(b, input, word), 0, 1));
    REFUSED("declared ACCY_READ", accy_store(b, accy_select(b, truth, output, input), 0, 1));
    REFUSED("this ordering", accy_load_as(b, input, 0, ACCY_RELEASE));
    REFUSED("this ordering", accy_store_as(b, output, 0, 1, 256 + ACCY_PLAIN));
    REFUSED("only global memory", accy_load_as(b, tile, 0, ACCY_READ_ONLY));
    REFUSED("not 3", accy_load_vector(b, input, 0, values, 3, ACCY_PLAIN));
    REFUSED("16 bytes", accy_load_vector(b, accy_view(b, input, ACCY_U64), 0, values, 4, ACCY_PLAIN));
    REFUSED("cannot acquire", accy_load_vector(b, input, 0, values, 2, ACCY_ACQUIRE));
    REFUSED("is NULL", accy_load_vector(b, input, 0, NULL, 2, ACCY_PLAIN));
    REFUSED("is NULL", accy_store_vector(b, output, 0, NULL, 2));
    REFUSED("cannot hold this type", accy_view(b, input, ACCY_PRED));
    REFUSED("this type", accy_atomic(b, ACCY_ATOMIC_MIN, accy_view(b, output, ACCY_F32), 0, real));
    REFUSED("this type", accy_atomic(b, ACCY_ATOMIC_ADD, accy_view(b, output, ACCY_U16), 0, 1));
    REFUSED("no atomic op 7", accy_atomic(b, ACCY_ATOMIC_EXCHANGE + 1, output, 0, 1));
    REFUSED("no kind of barrier 4", accy_sync_at(b, ACCY_HERE, 4));
    REFUSED("16 bytes", accy_load_vector(b, accy_view(b, input, ACCY_U64), 0, values, 4, ACCY_RELAXED));
    REFUSED("from global memory to shared", accy_copy_async(b, output, 0, input, 0, 1));
    REFUSED("from global memory to shared", accy_copy_async(b, tile, 0, tile, 1, 1));
    REFUSED("of one type", accy_copy_async(b, accy_view(b, tile, ACCY_U16), 0, input, 0, 2));
    REFUSED("at least 4 bytes", accy_copy_async(b, bytes_of(tile), 0, bytes_of(input), 0, 2));
    REFUSED("in global memory", accy_prefetch(b, tile, 0));
    REFUSED("to 131072 bytes", accy_prefetch_range(b, input, 0, 32769));
    REFUSED("must be a buffer", accy_grid_barrier(b, word));
}

static void wrong_declarations(void **state) {
    (void)state;
    REFUSED("C identifier", accy_param(b, "x) { trap; }", ACCY_U32, ACCY_SCALAR));
    REFUSED("C identifier", accy_param(b, NULL, ACCY_U32, ACCY_SCALAR));
    REFUSED("C identifier", accy_shared(b, "x\ntrap;", ACCY_U32, 1));
    REFUSED("cannot have type f16", accy_param(b, "scale", ACCY_F16, ACCY_SCALAR));
    REFUSED("32- or 64-bit number, not u8", accy_load_parameter(b, ACCY_U8, 0));
    REFUSED("multiple of 4", accy_load_parameter(b, ACCY_F32, 2));
    REFUSED("within 65536 bytes", accy_load_parameter(b, ACCY_F64, ACCY_MAX_PARAMETER_BYTES - 4));
    REFUSED("cannot have type pred", accy_param(b, "flags", ACCY_PRED, ACCY_READ));
    REFUSED("declared again", accy_param(b, "input", ACCY_U32, ACCY_WRITE));
    REFUSED("declared again", accy_shared(b, "tile", ACCY_U32, 65));
    REFUSED("cannot be 0 of u32", accy_shared(b, "empty", ACCY_U32, 0));

    static const char *const names[] = {
        NULL, "", "_", "1st", "a.b", "WARP_SZ", "function_name", "inlined_at", "A7", "__cuda_sm20_div_u64"};
    for (size_t i = 0; i < COUNT(names); i++) {
        b = accy_builder_create(names[i], 32);
        accy_store(b, accy_param(b, "output", ACCY_U32, ACCY_WRITE), 0, accy_thread(b));
        assert_status(finish(), ACCY_ERR_KERNEL, "a kernel's name");
    }
    static const uint32_t threads[] = {0, 33, 1056};
    for (size_t i = 0; i < COUNT(threads); i++) {
        b = accy_builder_create("kernel", threads[i]);
        assert_status(finish(), ACCY_ERR_KERNEL, "not a multiple of 32 up to 1024");
    }
}

static accy_val made_in_a_guard(void) {
    accy_val value = {0};
    ACCY_GUARD_DO (b, truth) {
        value = accy_add(b, word, 1);
    }
    return value;
}

static accy_val made_in_the_first_branch(void) {
    accy_guard_begin_at(b, ACCY_HERE, truth, NULL, 0);
    accy_val value = accy_load(b, input, 0);
    accy_else(b);
    return value;
}

static accy_val index_of_an_ended_fold(void) {
    accy_val value = {0};
    ACCY_FOLD (b, i, 0, word, 1, NULL, 0) {
        value = i;
    }
    return value;
}

/* Each of these forgets to carry a value that the builder has no need to compute. */
static accy_val constant_of_a_guard(void) {
    accy_val value = accy_u32(b, 0);
    ACCY_GUARD_DO (b, truth) {
        value = accy_u32(b, 7);
    }
    return value;
}

static accy_val constant_sum_of_a_fold(void) {
    accy_val sum = accy_u32(b, 0);
    ACCY_FOLD (b, i, 0, word, 1, NULL, 0) {
        sum = accy_add(b, sum, 1);
    }
    return sum;
}

static accy_val shared_with_the_outside(void) {
    accy_val value = word;
    ACCY_GUARD_DO (b, truth) {
        value = accy_cast(b, ACCY_U64, word);
    }
    return value;
}

static accy_val buffer_of_a_guard(void) {
    accy_val buffer = output;
    ACCY_GUARD_DO (b, truth) {
        buffer = accy_slice(b, output, 0);
    }
    return buffer;
}

static accy_var variable_of_a_guard(void) {
    accy_var variable = {{0}};
    ACCY_GUARD_DO (b, truth) {
        variable = accy_variable(b, 0);
    }
    return variable;
}

static void forgotten_carries(void **state) {
    (void)state;
    REFUSED("carry it with ACCY_GUARD_WITH", accy_store(b, output, word, constant_of_a_guard()));
    REFUSED("the array of its ACCY_FOLD", accy_store(b, output, word, constant_sum_of_a_fold()));
    REFUSED("keep it in an accy_variable", accy_not(b, shared_with_the_outside()));
    REFUSED("choose it with accy_select", accy_store(b, buffer_of_a_guard(), 0, 1));
}

static void wrong_variables(void **state) {
    (void)state;
    REFUSED("call accy_variable before the region", accy_get(b, variable_of_a_guard()));
    REFUSED("must keep its type", accy_set(b, accy_variable(b, word), real));
    REFUSED("cannot hold a buffer", accy_variable(b, input));
    REFUSED("only accy_get and accy_set", accy_not(b, accy_variable(b, word).cell));
    REFUSED("only accy_get and accy_set", accy_set(b, (accy_var){word}, 1));
}

static void values_from_elsewhere(void **state) {
    (void)state;
    REFUSED("outside the region where test_misuse.c:", accy_not(b, made_in_a_guard()));
    REFUSED("outside the region", accy_not(b, made_in_the_first_branch()));
    REFUSED("outside the region", accy_not(b, index_of_an_ended_fold()));
    REFUSED("never given a value", accy_not(b, (accy_val){0}));

    accy_builder *other = accy_builder_create("other", 32);
    accy_val foreign = accy_thread(other);
    REFUSED("another builder", accy_add(b, word, foreign));
    b = other;
    assert_ok(finish());
    REFUSED("another builder", accy_add(b, word, foreign));
}

static void wrong_regions(void **state) {
    (void)state;
    accy_val carried = {0};
    REFUSED("guard: the region is never closed", accy_guard_begin_at(b, ACCY_HERE, truth, NULL, 0));
    REFUSED("loop: the region is never closed", accy_loop_begin_at(b, ACCY_HERE, NULL, 0));
    REFUSED("no region to end", accy_end_at(b, ACCY_HERE));
    REFUSED("directly in a guard", accy_else(b));
    REFUSED("directly in a guard, once", (made_in_the_first_branch(), accy_else(b)));
    REFUSED("directly in a loop", (made_in_the_first_branch(), accy_while(b, truth)));
    REFUSED("must be a predicate", accy_guard_begin_at(b, ACCY_HERE, word, NULL, 0));
    REFUSED("is NULL", accy_loop_begin_at(b, ACCY_HERE, NULL, 1));
    REFUSED("cannot carry a buffer", accy_loop_begin_at(b, ACCY_HERE, &input, 1));
    REFUSED("counts in integers", accy_fold_begin_at(b, ACCY_HERE, real, real, real, NULL, 0));
    REFUSED("of one type", accy_fold_begin_at(b, ACCY_HERE, word, wide, word, NULL, 0));

    start();
    carried = word;
    int line = __LINE__ + 1;
    ACCY_GUARD_WITH (b, truth, &carried, 1) {
        carried = real;
    }
    assert_fails_at(line, "must keep its type");
}

/* Its carried value is gone once it returns. */
static __attribute__((noinline)) int return_from_a_fold(void) {
    accy_val carried = word;
    ACCY_FOLD (b, i, 0, 4, 1, &carried, 1) {
        return __LINE__ - 1;
    }
    return 0;
}

static void regions_left_early(void **state) {
    (void)state;
    int line = 0;
    start();
    ACCY_GUARD_DO (b, truth) {
        line = return_from_a_fold();
    }
    assert_fails_at(line, "left before its end");

    start();
    ACCY_LOOP (b, NULL, 0) {
        line = __LINE__ + 1;
        ACCY_GUARD_DO (b, truth) {
            break;
        }
    }
    assert_fails_at(line, "left before its end");
}

static void nest(accy_site site, uint32_t depth) {
    for (uint32_t i = 0; i < depth; i++)
        accy_guard_begin_at(b, site, truth, NULL, 0);
    for (uint32_t i = 0; i < depth; i++)
        accy_end_at(b, site);
}

/* These three count what `start` has made. */
static void declare_params(accy_site site, uint32_t count) {
    for (uint32_t i = 2; i < count; i++)
        accy_param_at(b, site, numbered_name("param", i).text, ACCY_U64, ACCY_SCALAR);
}

static void declare_arrays(accy_site site, uint32_t count) {
    for (uint32_t i = 1; i < count; i++)
        accy_shared_at(b, site, numbered_name("array", i).text, ACCY_U8, 1);
}

static void declare_bytes(accy_site site, uint32_t count) {
    accy_shared_at(b, site, "bytes", ACCY_U8, count - 64 * sizeof(uint32_t));
}

static void add_barriers(accy_site site, uint32_t count) {
    for (uint32_t i = truth.id; i < count; i++)
        accy_sync_at(b, site, ACCY_SYNC_BLOCK);
}

static void limits_hold_exactly(void **state) {
    (void)state;
    static const struct {
        void (*build)(accy_site site, uint32_t count);
        uint32_t limit;
        const char *cause;
    } limits[] = {{nest, ACCY_MAX_NESTING, "at most 32 deep"},
                  {declare_params, ACCY_MAX_PARAMS, "at most 64 parameters"},
                  {declare_arrays, ACCY_MAX_SHARED_ARRAYS, "at most 32 shared arrays"},
                  {declare_bytes, ACCY_MAX_SHARED_BYTES, "past 232448 bytes"},
                  {add_barriers, ACCY_MAX_INSTRUCTIONS, "at most 262144 instructions"}};
    for (size_t i = 0; i < COUNT(limits); i++) {
        start();
        limits[i].build(ACCY_HERE, limits[i].limit);
        assert_ok(finish());
        REFUSED(limits[i].cause, limits[i].build(ACCY_HERE, limits[i].limit + 1));
    }
    REFUSED("past 232448 bytes", accy_shared(b, "huge", ACCY_U64, UINT32_MAX));
}

static void the_first_error_sticks(void **state) {
    (void)state;
    start();
    int line = __LINE__ + 1;
    accy_val sum = accy_add(b, word, real);
    ACCY_FOLD (b, i, 0, sum, 1, &sum, 1) {
        accy_store(b, input, i, sum);
    }
    accy_builder_refuse(b, "a later one");
    assert_int_equal(accy_type_of(b, word), ACCY_NONE);
    assert_fails_at(line, "add: ");
}

static void a_null_builder_is_out_of_memory(void **state) {
    (void)state;
    b = NULL;
    accy_val sum = accy_param(b, "n", ACCY_U32, ACCY_SCALAR);
    ACCY_FOLD (b, i, 0, accy_builder_threads(b), 1, &sum, 1) {
        sum = accy_atomic(b, ACCY_ATOMIC_ADD, accy_shared(b, "tile", ACCY_U32, 1), i, accy_div(b, sum, 7));
    }
    accy_grid_barrier(b, sum);
    accy_builder_min_blocks(b, 2);
    assert_status(finish(), ACCY_ERR_MEMORY, "out of host memory");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(wrong_types),
                                       cmocka_unit_test(wrong_accesses),
                                       cmocka_unit_test(wrong_declarations),
                                       cmocka_unit_test(values_from_elsewhere),
                                       cmocka_unit_test(forgotten_carries),
                                       cmocka_unit_test(wrong_variables),
                                       cmocka_unit_test(wrong_regions),
                                       cmocka_unit_test(regions_left_early),
                                       cmocka_unit_test(limits_hold_exactly),
                                       cmocka_unit_test(the_first_error_sticks),
                                       cmocka_unit_test(a_null_builder_is_out_of_memory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
