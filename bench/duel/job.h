// accy's side of a case. Whatever fails throws a std::exception.
#pragma once
#include "device.h"

#include <memory>

Case parse_case(const std::string &line);
accy_context *context();
void *stream();

class Job {
  public:
    explicit Job(const Case &given);
    // Only compiles the kernels.
    void prepare() const;
    // Allocates the buffers, and fills the inputs.
    void load();
    void run() const;
    // The same inputs, with new outputs.
    Buffers with_outputs();
    void *allocate(u64 bytes);

    Column keys(void *data) const;
    Column payload(void *data) const;
    u64 results() const; // the most that a run writes
    bool writes_keys() const;

    const Case c;
    Buffers buffers{};

  private:
    accy_args shape() const;
    void sort_halves();

    accy_type type = ACCY_NONE;
    u32 payload_bytes = 0;
    std::shared_ptr<accy_plan> plan;
    std::vector<std::shared_ptr<void>> memory;
    accy_column column{};
    accy_args args{};
};

// inputs.cpp
void make_keys(Column keys, u64 count, const std::string &kind);
void make_ramp(Column column, u64 count, u64 step);
u64 string_bytes(const Case &c);
void make_strings(const Case &c, const Buffers &b);
std::vector<int> segment_offsets(const Case &c);

// checks.cpp
bool is_right(const Job &job);
// Whether a rival's results are accy's, as far as it promises them.
bool is_same(const Job &job, const Buffers &theirs);
