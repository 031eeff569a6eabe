// Times accy beside its fastest rival, on the same inputs, for each case on standard input. Inputs are made,
// and results checked, on the GPU. bench/times.py reads the table that it prints.
#include "job.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <iostream>

namespace {
constexpr double BATCH_US = 2000, LONG_RUN_US = 50000, HOST_MATTERS_BELOW_US = 200;
constexpr int GRAPH_RUNS = 10;

struct Times {
    double stream, graph;
};

Work repeated(const Work &work, int runs) {
    return [=] {
        for (int i = 0; i < runs; i++)
            work();
    };
}

// The median of five batches of runs in a row: the device's time, or the host's where enqueueing is slower.
double microseconds(const Work &work) {
    elapsed_us(stream(), work);
    double once = elapsed_us(stream(), work);
    if (once > LONG_RUN_US)
        return once;
    int runs = int(std::clamp(BATCH_US / once, 1.0, 100.0));
    std::array<double, 5> batches{};
    for (double &batch : batches)
        batch = elapsed_us(stream(), repeated(work, runs)) / runs;
    std::sort(batches.begin(), batches.end());
    return batches[batches.size() / 2];
}

Times times_of(const Work &work, bool waits) {
    Times times{microseconds(work)};
    times.graph = times.stream;
    if (times.stream < HOST_MATTERS_BELOW_US && !waits)
        with_graph(stream(), repeated(work, GRAPH_RUNS),
                   [&](const Work &replay) { times.graph = microseconds(replay) / GRAPH_RUNS; });
    return times;
}

bool duel(const std::string &line, Job &job) {
    const Case &c = job.c;
    Times ours = times_of([&] { job.run(); }, false), best{};
    const char *winner = "none";
    bool right = is_right(job), same = true;
    bool exact = !job.keys(nullptr).is_float || (c.op != "scan" && c.op != "reduce");
    for (const Rival &rival : c.total <= INT_MAX ? rivals() : std::vector<Rival>()) {
        size_t bytes = 0;
        int status = rival.call(c, job.buffers, nullptr, bytes);
        if (status == NOT_TAKEN)
            continue;
        require(status);
        Buffers b = job.with_outputs();
        void *temporary = job.allocate(bytes + 1);
        Times theirs = times_of([&] { require(rival.call(c, b, temporary, bytes)); }, rival.waits);
        same = same && (!exact || is_same(job, b));
        if (best.stream == 0 || theirs.stream < best.stream)
            best = theirs, winner = rival.name;
    }
    const char *agreement = best.stream > 0 && exact ? "same" : "right";
    printf("%s\t%.1f\t%.1f\t%s\t%.1f\t%.1f\t%s\n", line.c_str(), ours.stream, ours.graph, winner, best.stream,
           best.graph,
           !right  ? "WRONG"
           : !same ? "DIFFERENT"
                   : agreement);
    return right && same;
}

bool take(const std::string &line, const std::string &mode) {
    Job job(parse_case(line));
    if (mode == "--compile") {
        job.prepare();
        return true;
    }
    job.load();
    if (mode.empty())
        return duel(line, job);
    job.run();
    bool right = is_right(job);
    printf("%s\t%s\n", line.c_str(), right ? "right" : "WRONG");
    return right;
}

void print_heading() {
    accy_device_info device{sizeof device};
    require(int(accy_context_info(context(), &device, nullptr)));
    printf("# card: %s\n# CUDA: %u.%u\n# rival: %s\n", device.name, device.driver_version / 1000,
           device.driver_version % 1000 / 10, rivals_version().c_str());
    puts("case\taccy_us\taccy_graph_us\trival\trival_us\trival_graph_us\tresult");
}

bool reporting(const std::string &subject, const std::function<bool()> &attempt) {
    try {
        return attempt();
    } catch (const std::exception &cause) {
        printf("# FAILED: %s: %s\n", subject.c_str(), cause.what());
        return false;
    }
}
} // namespace

int main(int argc, char **argv) {
    std::string mode = argc > 1 ? argv[1] : "";
    if (argc > 2 || (argc > 1 && mode != "--check" && mode != "--compile")) {
        std::cerr << "usage: bench/cases.py | " << argv[0] << " [--check | --compile]\n"
                  << "--check runs accy once, untimed. --compile only fills the driver's cache.\n";
        return 2;
    }
    (void)setvbuf(stdout, nullptr, _IOLBF, 0);
    if (mode.empty() && !reporting("the device", [] { return print_heading(), true; }))
        return 1;
    bool passed = true;
    for (std::string line; getline(std::cin, line);)
        if (!line.empty() && line[0] != '#')
            passed = reporting(line, [&] { return take(line, mode); }) && passed;
    return !passed;
}
