// Work for a C++ compiler: the standard library's templates.

#include <map>
#include <regex>
#include <string>

std::map<std::string, int> count_words(const std::string &text) {
    std::map<std::string, int> counts;
    std::regex word("[a-z]+");
    for (std::sregex_iterator at(text.begin(), text.end(), word), end; at != end; ++at)
        counts[at->str()]++;
    return counts;
}
