#include "counters/toolchain.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

namespace sim {
namespace {

std::string find_on_path(const char *program) {
    std::istringstream path(getenv("PATH") ? getenv("PATH") : "");
    for (std::string dir; std::getline(path, dir, ':');)
        if (std::string file = dir + "/" + program; !access(file.c_str(), X_OK))
            return file;
    return "";
}

std::string read_file(const std::string &path) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
}

std::string cache_directory() {
    const char *chosen = getenv("PTXSIM_CACHE"), *temp = getenv("TMPDIR");
    std::string dir = chosen ? chosen : format("%s/ptxsim-cache-%d", temp ? temp : "/tmp", getuid());
    mkdir(dir.c_str(), 0700);
    if (access(dir.c_str(), W_OK))
        throw Error{CUDA_ERROR_OPERATING_SYSTEM, "cannot write to " + dir + " (PTXSIM_CACHE)"};
    return dir;
}

// Runs a program with both its outputs in a file, and says whether it succeeded.
bool run_program(std::vector<std::string> args, const std::string &output) {
    std::vector<char *> argv, env;
    for (std::string &a : args)
        argv.push_back(a.data());
    for (char **e = environ; *e; e++)
        if (strncmp(*e, "LD_PRELOAD=", 11))
            env.push_back(*e); // a sanitiser's runtime is not for these tools
    argv.push_back(nullptr), env.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 1, output.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&actions, 1, 2);
    pid_t pid;
    int status = -1;
    if (!posix_spawn(&pid, argv[0], &actions, nullptr, argv.data(), env.data()))
        while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
        }
    posix_spawn_file_actions_destroy(&actions);
    return status == 0;
}

} // namespace

std::optional<Assembly> assemble(const std::string &ptx, char target_suffix, int max_registers) {
    std::string ptxas = config().ptxas ? find_on_path("ptxas") : "";
    struct stat tool;
    if (ptxas.empty() || stat(ptxas.c_str(), &tool))
        return std::nullopt;
    std::string arch = format("sm_%d%s", config().sm,
                              target_suffix == 'a'   ? "a"
                              : target_suffix == 'f' ? "f"
                                                     : "");
    Assembly result;
    result.stem = format("%s/%016lx-%s-%d", cache_directory().c_str(),
                         hash_bytes(ptx.data(), ptx.size()) ^ mix(tool.st_size + mix(tool.st_mtime)),
                         arch.c_str(), max_registers);
    std::string log = read_file(result.stem + ".log");
    if (access((result.stem + ".log").c_str(),
               F_OK)) { // written aside and renamed, as other processes share the cache
        std::string mine = format("%s.%d", result.stem.c_str(), getpid());
        std::ofstream(mine + ".ptx") << ptx;
        std::vector<std::string> args{ptxas, "-arch=" + arch, "-v", "-lineinfo", mine + ".ptx",
                                      "-o",  mine + ".cubin"};
        if (max_registers)
            args.push_back(format("-maxrregcount=%d", max_registers));
        bool ok = run_program(args, mine + ".log");
        log = read_file(mine + ".log");
        for (std::string ext : {".ptx", ".cubin", ".log"})
            ok ? rename((mine + ext).c_str(), (result.stem + ext).c_str()) : unlink((mine + ext).c_str());
        if (!ok) {
            for (size_t at; (at = log.find(mine + ".ptx")) != log.npos;)
                log.replace(at, mine.size() + 4, "application ptx input");
            throw Error{CUDA_ERROR_INVALID_PTX, log};
        }
    }
    std::istringstream lines(log);
    Resources ignored, *entry = &ignored, *described = &ignored;
    for (std::string line; std::getline(lines, line);) {
        if (size_t at = line.find("entry function '"); at != line.npos)
            entry = &result.kernels[line.substr(at + 16, line.find('\'', at + 16) - at - 16)];
        if (size_t at = line.find("properties for "); at != line.npos)
            described = result.kernels.count(line.substr(at + 15)) ? entry : &ignored;
        sscanf(line.c_str(), " %d bytes stack frame, %d bytes spill stores, %d", &described->stack_bytes,
               &described->spill_store_bytes, &described->spill_load_bytes);
        sscanf(line.c_str(), "ptxas info : Used %d registers", &entry->registers);
    }
    return result;
}

std::string disassemble(const Assembly &a) {
    std::string nvdisasm = find_on_path("nvdisasm"), path = a.stem + ".sass",
                mine = format("%s.%d", path.c_str(), getpid());
    if (nvdisasm.empty())
        return "";
    if (access(path.c_str(), F_OK)) {
        if (run_program({nvdisasm, "-c", "--print-line-info-ptx", a.stem + ".cubin"}, mine))
            rename(mine.c_str(), path.c_str());
        else
            report("nvdisasm failed: " + read_file(mine).substr(0, 300)), unlink(mine.c_str());
    }
    return read_file(path);
}

} // namespace sim
