#include <fmt/format.h>
#include <keel/ext/doctor.h>
#include <unistd.h>

#include <analysis/table.hpp>
#include <fstream>

#include "self_test.hpp"
#include "services.hpp"
#include "setup.hpp"

namespace keel::cli {
namespace {

/// The lines under one heading.
struct Checkup : keel_checkup {
    Checkup() : keel_checkup{sizeof(keel_checkup), on_report} {}

    void add(keel_health health, const std::string& subject, const std::string& found,
             const std::string& advice = {}) {
        worst = std::max(worst, health);
        findings.push_back({health, subject, found, advice});
        lines += fmt::format("  {:<9}{}: {}\n",
                             health == KEEL_HEALTH_OK        ? "ok"
                             : health == KEEL_HEALTH_LIMITED ? "limited"
                                                             : "no",
                             analysis::printable(subject), analysis::printable(found));
        if (!advice.empty() && health != KEEL_HEALTH_OK)
            lines += fmt::format("{:11}{}\n", "", analysis::printable(advice));
    }
    void print(const std::string& heading) const {
        constexpr std::array verdicts{"works", "works, with limits", "cannot work on this machine"};
        fmt::print("{}: {}\n{}", heading,
                   lines.empty() ? "loads, and has nothing else to check" : verdicts.at(worst),
                   lines);
    }

    keel_health worst = KEEL_HEALTH_OK;
    std::string lines;
    std::vector<Diagnosis::Line> findings;

private:
    static void on_report(const keel_checkup* self, keel_health health, const char* subject,
                          const char* found, const char* advice) {
        static_cast<Checkup*>(const_cast<keel_checkup*>(self))
            ->add(health, subject, found, advice != nullptr ? advice : "");
    }
};

void check_core() {
    Checkup checkup;
    const std::string core = installation_prefix() / "lib/libkeel.so";
    checkup.add(access(core.c_str(), R_OK) == 0 ? KEEL_HEALTH_OK : KEEL_HEALTH_BROKEN, "library",
                core, "it is missing: install Keel again");
    std::string clock = "unknown";
    std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> clock;
    checkup.add(
        clock == "tsc" ? KEEL_HEALTH_OK : KEEL_HEALTH_LIMITED, "clock source", clock,
        "each event costs a clock_gettime call; with the kernel on tsc it would cost half as much");
    const bool memory = access("/dev/shm", W_OK) == 0;
    checkup.add(memory ? KEEL_HEALTH_OK : KEEL_HEALTH_LIMITED, "node-local buffers",
                memory ? "/dev/shm is writable" : "/dev/shm is not writable",
                "if traces go to a network file system, set buffer.directory, or a kill loses the "
                "last second");
    checkup.print("core");
}

/// Calls `visit(name, version, checkup)` for each plugin that records.
template <class Visit>
void check_plugins(Setup& setup, Visit visit) {
    const auto examine = [](const loader::Plugin& plugin, Checkup& checkup) {
        if (const auto* service =
                static_cast<const keel_doctor*>(plugin.service_table(KEEL_DOCTOR_SERVICE)))
            service->check(plugin.host(), &checkup);
    };
    for (const std::string& name : setup.plugins.names()) {
        Checkup checkup;
        std::string version;
        try {
            const loader::Plugin& plugin = setup.plugins.load(name);
            if (plugin.has_flag(KEEL_PLUGIN_OFFLINE)) continue;
            if (plugin.info().version != nullptr) version = plugin.info().version;
            examine(plugin, checkup);
            // A plugin is no better off than those that it needs.
            for (auto service = plugin.info().needs; service != nullptr && *service != nullptr;
                 ++service) {
                const loader::Plugin* provider = setup.plugins.provider(*service);
                if (provider == nullptr) continue;
                Checkup theirs;
                examine(*provider, theirs);
                checkup.add(theirs.worst, "needs", provider->name(),
                            "see that plugin's own checks");
            }
        } catch (const config::Error& error) {
            checkup.add(KEEL_HEALTH_BROKEN, "library", error.what());
        }
        visit(name, version, checkup);
    }
}

int doctor(const Sources& sources) {
    Setup setup(sources);
    setup.plugins.select();
    check_core();
    check_plugins(setup, [](const std::string& name, const std::string& /*version*/,
                            const Checkup& checkup) { checkup.print(name); });
    return 0;
}

int self_test(const Sources& sources) {
    unsetenv(config::variable::config);  // its filters would look like faults
    Setup setup(sources);
    setup.plugins.select();
    Diagnoses diagnoses;
    check_plugins(setup,
                  [&](const std::string& name, const std::string& version, const Checkup& checkup) {
                      diagnoses[name] = {version, checkup.findings};
                  });
    return run_self_test(diagnoses, setup.file);
}

}  // namespace

void add_doctor(Command& keel) {
    static Sources sources;
    static bool tests_itself = false;
    Command command = keel.subcommand(
        "doctor", "Say whether each plugin can work on this machine, and what to do if not");
    sources.add_file_option(command);
    command.flag("--self-test", tests_itself,
                 "run known work on each AMD GPU, and check what Keel records of it");
    command.action([] { return tests_itself ? self_test(sources) : doctor(sources); });
}

}  // namespace keel::cli
