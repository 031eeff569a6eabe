// Modules, the linker and function attributes.
#include <algorithm>
#include <fstream>
#include <sstream>

#include "driver/api.h"

using namespace sim;

CUmod_st::~CUmod_st() {
    for (auto &[name, address] : globals)
        memory().release(address);
}

namespace {

// The "cubin" of cuLinkComplete: this header, then the PTX. Like a real one it has NULs and suits one
// architecture.
struct Wrapper {
    char magic[8];
    u32 sm, max_registers;
    u64 size, hash;
};
constexpr char MAGIC[8] = "\x7f"
                          "ELFsim";

class JitOptions {
  public:
    JitOptions(unsigned count, const int *options, void **values) {
        require(!count || (options && values), "null option arrays");
        for (unsigned k = 0; k < count; k++) {
            require(options[k] < CU_JIT_NUM_OPTIONS, "unknown JIT option");
            slots[options[k]] = values + k;
        }
    }
    u32 number(int o) const {
        return slots.count(o) ? u32(u64(*slots.at(o))) : 0;
    }

    // Runs `compile` and fills the logs. On success their sizes stay, so a link state can log again.
    void logged(const Work &compile) const {
        write_log(CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, "");
        write_log(CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, "");
        try {
            compile();
        } catch (const Error &e) {
            write_log(CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, e.text);
            throw;
        }
    }

  private:
    void write_log(int buffer, int size, const std::string &text) const {
        if (!slots.count(buffer) || !*slots.at(buffer) || !number(size))
            return;
        auto *log = static_cast<char *>(*slots.at(buffer));
        snprintf(log, number(size), "%s", text.c_str());
        if (!text.empty())
            *slots.at(size) = reinterpret_cast<void *>(strlen(log));
    }
    std::map<int, void **> slots;
};

// The newest PTX ISA that a driver accepts, as 10 * major + minor.
int newest_ptx(int driver) {
    int major = driver / 1000, minor = driver % 1000 / 10;
    return major == 10 ? 63 + minor : (major - 4) * 10 + minor - (major == 12 && minor >= 6);
}

void define_variables(CUmod_st &m, const ModuleSyntax &syntax) {
    for (const Variable &v : syntax.variables) {
        if (v.space != Space::Global && v.space != Space::Const)
            continue;
        if (v.external || !v.size || m.globals.count(v.name) || v.init.size() * v.type.bytes > v.size)
            throw Error{CUDA_ERROR_INVALID_PTX, "bad or unresolved variable " + v.name};
        Allocation &a = memory().allocate(
            v.space == Space::Const ? Allocation::Constant : Allocation::Variable, v.size, m.context);
        m.globals[v.name] = a.base;
        u8 *p = static_cast<u8 *>(memset(a.host, 0, a.size));
        for (const Arg &x : v.init) {
            u64 bits = x.value;
            if (x.kind == Arg::Real && v.type.bytes == 4)
                bits = bit_cast<u32>(float(bit_cast<double>(bits)));
            if (x.kind == Arg::Single && v.type.bytes == 8)
                bits = bit_cast<u64>(double(bit_cast<float>(u32(bits))));
            if (x.kind == Arg::Name && !m.globals.count(x.name))
                throw Error{CUDA_ERROR_INVALID_PTX, "unsupported initialiser of " + v.name};
            if (x.kind == Arg::Name)
                bits += m.globals[x.name];
            memcpy(p, &bits, std::min<size_t>(v.type.bytes, 8));
            p += v.type.bytes;
        }
    }
}

std::unique_ptr<CUmod_st> compile(const std::string &ptx, int max_registers, bool check_version = true) {
    require(ptx.find(".version") != ptx.npos, "the image is not PTX text", CUDA_ERROR_INVALID_IMAGE);
    auto m = std::make_unique<CUmod_st>();
    m->context = current();
    m->image = std::make_shared<Image>();
    Image &image = *m->image;
    image.source = ptx;
    ModuleSyntax syntax = parse_ptx(ptx);
    m->target = syntax.target;
    if (int newest = newest_ptx(config().driver_version); check_version && syntax.version > newest)
        throw Error{CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
                    format("Unsupported .version %d.%d; current version is '%d.%d'", syntax.version / 10,
                           syntax.version % 10, newest / 10, newest % 10)};
    require(syntax.target_suffix == 'a' ? syntax.target == config().sm : syntax.target <= config().sm,
            "the .target does not suit this device", CUDA_ERROR_INVALID_PTX);
    image.assembly = assemble(ptx, syntax.target_suffix, max_registers);
    define_variables(*m, syntax);
    for (const FunctionSyntax &entry : syntax.functions) {
        if (!entry.entry || entry.body.empty())
            continue;
        const Kernel &k = image.kernels[entry.name] = decode_kernel(syntax, entry, m->globals, image.source);
        require(k.static_shared <= 48 << 10, "more than 48 KB of static shared memory",
                CUDA_ERROR_INVALID_PTX);
        CUfunc_st &f = m->functions[entry.name];
        f.module = m.get(), f.kernel = &k, f.max_dynamic_shared = (48 << 10) - k.static_shared;
        if (image.assembly)
            f.resources = image.assembly->kernels[entry.name];
    }
    return m;
}

void load(CUmodule *result, const void *data, const JitOptions &options) {
    require(result && data, "null pointer argument");
    auto *text = static_cast<const char *>(data);
    options.logged([&] {
        if (strncmp(text, MAGIC, sizeof MAGIC)) {
            require(strncmp(text, MAGIC, 4) && strncmp(text, "\x50\xed\x55\xba", 4),
                    "cubins and fatbins cannot be simulated", CUDA_ERROR_NO_BINARY_FOR_GPU);
            *result = compile(text, options.number(CU_JIT_MAX_REGISTERS)).release();
            return;
        }
        Wrapper w;
        memcpy(&w, text, sizeof w);
        require(w.size == strnlen(text + sizeof w, w.size) && w.hash == hash_bytes(text + sizeof w, w.size),
                "the image is corrupt", CUDA_ERROR_INVALID_IMAGE);
        require(int(w.sm) == config().sm, "the image is for another architecture",
                CUDA_ERROR_NO_BINARY_FOR_GPU);
        *result = compile({text + sizeof w, w.size}, w.max_registers, false).release();
    });
}

JitOptions options_of(CUlinkState s) {
    return {unsigned(valid(s).options.size()), s->options.data(), s->values};
}

int attribute(const CUfunc_st &f, int a) {
    switch (a) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return max_threads_per_block(f);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return f.kernel->static_shared;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
        return f.resources.registers ? f.resources.stack_bytes : f.kernel->local_bytes;
    case CU_FUNC_ATTRIBUTE_NUM_REGS: return f.registers();
    case CU_FUNC_ATTRIBUTE_PTX_VERSION: return f.module->target;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return config().sm;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return f.max_dynamic_shared;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: return f.carveout;
    default: return require(a < CU_FUNC_ATTRIBUTE_MAX, "unknown attribute"), 0;
    }
}

} // namespace

EXPORT CUresult cuModuleLoadData(CUmodule *m, const void *image) {
    return enter(__func__, Need::Context, [&] { load(m, image, {0, nullptr, nullptr}); });
}

EXPORT CUresult cuModuleLoadDataEx(CUmodule *m, const void *image, unsigned n, int *options, void **values) {
    return enter(__func__, Need::Context, [&] { load(m, image, {n, options, values}); });
}

EXPORT CUresult cuModuleLoad(CUmodule *m, const char *path) {
    return enter(__func__, Need::Context, [&] {
        std::ifstream file(&out(path));
        require(file.good(), "cannot read the file", CUDA_ERROR_FILE_NOT_FOUND);
        std::ostringstream text;
        text << file.rdbuf();
        load(m, text.str().c_str(), {0, nullptr, nullptr});
    });
}

EXPORT CUresult cuModuleUnload(CUmodule m) {
    return enter(__func__, Need::Context, [&] {
        require(valid(m).launches.use_count() == 1, "a launch of it is pending", CUDA_ERROR_ILLEGAL_STATE);
        delete m;
    });
}

EXPORT CUresult cuModuleGetLoadingMode(int *mode) {
    return enter(__func__, Need::Init, [&] { out(mode) = CU_MODULE_EAGER_LOADING; });
}

EXPORT CUresult cuModuleGetFunction(CUfunction *f, CUmodule m, const char *name) {
    return enter(__func__, Need::Context, [&] {
        if (!valid(m).functions.count(&out(name)))
            throw Error{CUDA_ERROR_NOT_FOUND, format("no entry named %s", name)};
        out(f) = &m->functions[name];
    });
}

EXPORT CUresult cuModuleGetGlobal_v2(CUdeviceptr *p, size_t *bytes, CUmodule m, const char *name) {
    return enter(__func__, Need::Context, [&] {
        if (!valid(m).globals.count(&out(name)))
            throw Error{CUDA_ERROR_NOT_FOUND, format("no variable named %s", name)};
        if (p)
            *p = m->globals[name];
        if (bytes)
            *bytes = memory().find(m->globals[name])->size;
    });
}

EXPORT CUresult cuLinkCreate_v2(unsigned n, int *options, void **values, CUlinkState *result) {
    return enter(__func__, Need::Context, [&] {
        out(result), JitOptions(n, options, values);
        CUlinkState s = *result = new CUlinkState_st;
        s->options.assign(options, options + n), s->values = values;
    });
}

EXPORT CUresult cuLinkAddData_v2(CUlinkState s, int type, void *data, size_t size, const char *, unsigned,
                                 int *, void **) {
    return enter(__func__, Need::Context, [&] {
        require(type == CU_JIT_INPUT_PTX && valid(s).ptx.empty(), "only a single PTX input is modelled",
                CUDA_ERROR_NOT_SUPPORTED);
        require(data && size, "no data");
        auto *text = static_cast<const char *>(data);
        std::string ptx(text, strnlen(text, size));
        options_of(s).logged([&] { compile(ptx, options_of(s).number(CU_JIT_MAX_REGISTERS)); });
        s->ptx = ptx;
    });
}

EXPORT CUresult cuLinkComplete(CUlinkState s, void **image, size_t *size) {
    return enter(__func__, Need::Context, [&] {
        require(!valid(s).ptx.empty(), "nothing to link");
        Wrapper w{{},
                  u32(config().sm),
                  options_of(s).number(CU_JIT_MAX_REGISTERS),
                  s->ptx.size(),
                  hash_bytes(s->ptx.data(), s->ptx.size())};
        memcpy(w.magic, MAGIC, sizeof MAGIC);
        s->output = std::string(reinterpret_cast<char *>(&w), sizeof w) + s->ptx;
        out(image) = s->output.data();
        if (size)
            *size = s->output.size();
    });
}

EXPORT CUresult cuLinkDestroy(CUlinkState s) {
    return enter(__func__, Need::Init, [&] {
        std::string &image = valid(s).output;
        fill_garbage(image.data(), image.size()); // the image dies with its state
        delete s;
    });
}

EXPORT CUresult cuFuncGetAttribute(int *value, int a, CUfunction f) {
    return enter(__func__, Need::Context, [&] { out(value) = attribute(valid(f), a); });
}

EXPORT CUresult cuFuncSetAttribute(CUfunction f, int a, int value) {
    return enter(__func__, Need::Context, [&] {
        if (valid(f); a == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
            require(value >= 0 && value + f->kernel->static_shared <= u32(config().shared_opt_in),
                    "more shared memory than a block can have");
            f->max_dynamic_shared = value;
        } else {
            require(a == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT && value >= -1 && value <= 100,
                    "bad attribute or value");
            f->carveout = value;
        }
    });
}

EXPORT CUresult cuFuncSetCacheConfig(CUfunction f, int) {
    return enter(__func__, Need::Context, [&] { valid(f); });
}

EXPORT CUresult cuFuncLoad(CUfunction f) {
    return enter(__func__, Need::Context, [&] { valid(f); });
}

EXPORT CUresult cuFuncIsLoaded(int *state, CUfunction f) {
    return enter(__func__, Need::Context, [&] { valid(f), out(state) = CU_FUNCTION_LOADING_STATE_LOADED; });
}

EXPORT CUresult cuFuncGetModule(CUmodule *m, CUfunction f) {
    return enter(__func__, Need::Context, [&] { out(m) = valid(f).module; });
}

EXPORT CUresult cuFuncGetName(const char **name, CUfunction f) {
    return enter(__func__, Need::Context, [&] { out(name) = valid(f).kernel->name.c_str(); });
}

EXPORT CUresult cuFuncGetParamInfo(CUfunction f, size_t index, size_t *offset, size_t *size) {
    return enter(__func__, Need::Context, [&] {
        require(index < valid(f).kernel->params.size(), "");
        out(offset) = f->kernel->params[index].offset;
        if (size)
            *size = f->kernel->params[index].size;
    });
}
