// The fixed words in the path of an exception dump, which its writer and its readers must spell alike.
#pragma once

#include <string_view>

namespace datadump {

// <path>/extra-info/data-dump/<device>
inline constexpr std::string_view kExtraInfoDirectory = "extra-info";
inline constexpr std::string_view kExceptionDirectory = "data-dump";

// In a brief dump's name, it stands where others have the operator's type.
inline constexpr std::string_view kBriefExceptionName = "exception_info";

}  // namespace datadump
