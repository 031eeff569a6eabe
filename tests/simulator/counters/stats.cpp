// Writes the PTXSIM_STATS file, one JSON line for each launch, copy and fill, and the PTXSIM_PROFILE file.
#include <sstream>

#include "driver/api.h"

namespace sim {
namespace {

FILE *open_output(const std::string &path) {
    FILE *file = path.empty() ? nullptr : fopen(path.c_str(), "we");
    if (!file && !path.empty())
        throw Error{CUDA_ERROR_OPERATING_SYSTEM, "cannot write " + path};
    return file;
}

void write_line(const std::string &line) {
    static FILE *file = open_output(config().stats_path);
    if (file)
        fprintf(file, "%s\n", line.c_str()), fflush(file);
}

void profile_ptx(FILE *profile, const Kernel &k, const LineCounts &counts) {
    fprintf(profile, "launch %s\n", k.name.c_str());
    std::istringstream source(*k.source);
    std::string text;
    for (u32 line = 1; getline(source, text); line++)
        if (counts.count(line))
            fprintf(profile, "ptx  %12lu line %u: %s\n", counts.at(line), line,
                    &text[text.find_first_not_of(" \t")]);
}

const SassModel *sass_of(Image &image, const Kernel &k) {
    if (!image.assembly)
        return nullptr;
    if (!image.listing)
        image.listing = disassemble(*image.assembly);
    const SassModel &model = image.sass.try_emplace(k.name, *image.listing, k.name).first->second;
    return model.empty() ? nullptr : &model;
}

} // namespace

void record_launch(const Launch &l, Image &image, const Resources &r) {
    static FILE *profile = open_output(config().profile_path);
    if (!l.stats && !profile)
        return;
    const Kernel &k = *l.kernel;
    LineCounts counts;
    for (size_t pc = 0; pc < k.code.size(); pc++)
        if (k.code[pc].first_on_line)
            counts[k.code[pc].line] += l.executions[pc];
    if (profile)
        profile_ptx(profile, k, counts);

    std::string line =
        format(R"({"kind":"launch","kernel":"%s","grid":[%u,%u,%u],"block":[%u,%u,%u],"shared_bytes":%u)",
               k.name.c_str(), l.grid[0], l.grid[1], l.grid[2], l.block[0], l.block[1], l.block[2],
               k.static_shared + l.dynamic_shared);
    if (r.registers)
        line += format(R"(,"registers":%d,"stack_bytes":%d,"spill_store_bytes":%d,"spill_load_bytes":%d)",
                       r.registers, r.stack_bytes, r.spill_store_bytes, r.spill_load_bytes);
    if (const SassModel *sass = sass_of(image, k))
        line += format(R"(,"sass_warp_instructions":%lu)",
                       sass->estimate(counts, l.blocks() * ((l.threads() + 31) / 32), profile));
#define X(name) line += format(",\"" #name "\":%lu", l.counters[counter::name]);
    PTXSIM_COUNTERS(X)
#undef X
    write_line(line + "}");
    if (profile)
        fflush(profile);
}

void record_transfer(const char *kind, const char *direction, u64 bytes) {
    write_line(format(R"({"kind":"%s","direction":"%s","bytes":%lu})", kind, direction, bytes));
}

} // namespace sim
