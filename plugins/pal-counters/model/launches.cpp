#include "launches.hpp"

#include <algorithm>
#include <base/numbers.hpp>
#include <stdexcept>

namespace keel::pal {

Launches::Launches(const std::vector<std::string>& ranges) {
    for (const std::string& range : ranges) {
        const size_t dash = range.find('-');
        const std::optional<uint64_t> first = base::parse_number(range.substr(0, dash));
        const std::optional<uint64_t> last = dash == std::string::npos ? first
                                             : dash + 1 == range.size()
                                                 ? UINT64_MAX
                                                 : base::parse_number(range.substr(dash + 1));
        if (!first || !last || *first == 0 || *last < *first)
            throw std::runtime_error("launches: \"" + range +
                                     "\" is not like 3, \"10-20\" or \"100-\"; the first is 1");
        ranges_.emplace_back(*first, *last);
    }
}

bool Launches::contains(uint64_t launch) const {
    return ranges_.empty() || std::any_of(ranges_.begin(), ranges_.end(), [launch](auto range) {
               return range.first <= launch && launch <= range.second;
           });
}

}  // namespace keel::pal
