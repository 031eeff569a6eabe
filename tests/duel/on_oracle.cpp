// bench/duel as one unit, on the oracle, with the standard library as its rival. SPOIL=keys, places or rival
// changes one result after each run, which the duel must notice.
#include <accy/accy.h>
#include <cstdlib>
#include <string>

static bool spoils(const char *what) {
    const char *chosen = getenv("SPOIL");
    return chosen && chosen == std::string(what);
}

static accy_status spoiling_run(accy_plan *plan, const accy_args *args, accy_error *error);

#define accy_plan_run spoiling_run
#include "../../bench/duel/checks.cpp"
#include "../../bench/duel/inputs.cpp"
#include "../../bench/duel/job.cpp"
#include "../../bench/duel/main.cpp"
#undef accy_plan_run

static accy_status spoiling_run(accy_plan *plan, const accy_args *args, accy_error *error) {
    accy_status status = accy_plan_run(plan, args, error);
    auto *keys = static_cast<u8 *>(args->totals ? args->totals : args->keys->out);
    auto *places = static_cast<u8 *>(args->indices ? args->indices : args->values_out);
    for (int byte = 0; keys && spoils("keys") && byte < (args->totals || args->ranks ? 4 : 8); byte++)
        keys[byte] ^= 0x21;
    if (places && spoils("places"))
        places[0] ^= 1;
    return status;
}

static int standard_sort(const Case &c, const Buffers &b, void *temporary, size_t &) {
    if (c.op != "sort" || c.type != "u32" || c.layout != "flat" || c.payload != "none")
        return NOT_TAKEN;
    auto *in = static_cast<u32 *>(b.in), *out = static_cast<u32 *>(b.out);
    if (temporary)
        std::sort(out + spoils("rival"), std::copy(in, in + c.n, out));
    return 0;
}

std::vector<Rival> rivals() {
    return {{"std::sort", standard_sort, false}};
}

std::string rivals_version() {
    return "the standard library";
}
