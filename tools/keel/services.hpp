// Reaching a plugin's service from a command.
#pragma once

#include <keel/plugin.h>

#include <filesystem>
#include <string>

namespace keel::cli {

struct Provider {
    const keel_host* host;  ///< of the providing plugin, which is loaded but not started
    const void* table;
};

/// The provider of a service, with its options as `config_file` (else KEEL_CONFIG) sets them.
/// Throws UsageError if no plugin provides it.
Provider find_service(const std::string& name, const std::string& config_file = {});

/// The folder that holds this Keel's bin, lib and share.
std::filesystem::path installation_prefix();

}  // namespace keel::cli
