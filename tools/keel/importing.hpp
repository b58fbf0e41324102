// The keel_import that an importer plugin writes to.
#pragma once

#include <functional>
#include <loader/plugin.hpp>
#include <set>
#include <trace/writer.hpp>

namespace keel::cli {

class Import : keel_import {
public:
    /// `directory` is a trace that has no processes yet. `scratch` is for temporary files. The
    /// importers add their libraries to `border`.
    Import(std::filesystem::path directory, std::filesystem::path scratch, trace::OwnCode border);

    /// Null if the plugin imports nothing.
    static const keel_importer* importer_of(const loader::Plugin& plugin);

    /// Throws std::runtime_error, with the cause.
    void read(const loader::Plugin& plugin, const std::set<std::string>& paths);
    void finish();

private:
    template <class Body>
    static auto guard(const keel_import* self, Body body) noexcept;
    trace::ProcessWriter& process();
    void end_process();
    void offer_describing();
    void offer_events();

    std::filesystem::path directory_;
    std::filesystem::path scratch_;
    std::string prefix_;
    std::string failure_;
    std::optional<trace::ProcessWriter> process_;
    uint32_t process_count_ = 0;
    trace::OwnCode border_;
};

}  // namespace keel::cli
