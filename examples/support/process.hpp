#pragma once

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <csignal>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace local {

/// A child process, which is killed with this object.
class Process {
public:
    /// Its output is appended to `log`; without one it is ours.
    explicit Process(std::vector<std::string> command, const std::string& log = {},
                     int kill_signal = SIGKILL)
        : kill_signal_(kill_signal) {
        std::vector<char*> arguments(command.size() + 1);
        for (std::size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();
        id_ = ::fork();
        if (id_ < 0) throw std::runtime_error("cannot start " + command[0]);
        if (id_ > 0) return;
#ifdef __linux__
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);  // even if we crash
#endif
        if (!log.empty()) {
            const int file = ::open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
            ::dup2(file, STDOUT_FILENO);
            ::dup2(file, STDERR_FILENO);
        }
        ::execvp(arguments[0], arguments.data());
        ::_exit(127);
    }

    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;

    ~Process() {
        if (id_ <= 0) return;
        ::kill(id_, kill_signal_);
        wait();
    }

    void signal(int number) const { ::kill(id_, number); }

    /// Its exit code, or 128 plus the signal that ended it.
    int wait() {
        int status = 0;
        ::waitpid(std::exchange(id_, 0), &status, 0);
        return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }

private:
    pid_t id_ = 0;
    int kill_signal_;
};

}  // namespace local
