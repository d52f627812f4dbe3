#include <fstream>
#include <string>

#include "base/text.h"
#include "cel/device.h"
#include "cel/limits.h"
#include "tests/support/catch.h"

namespace muster::cel {
namespace {

using test::HasSubstring;

// "true", "false", or the status.
std::string Outcome(const std::string& expression, const DeviceData& device = {}) {
  const absl::StatusOr<Selector> selector = Selector::Compile(expression);
  if (!selector.ok()) return Cat("refused: ", selector.status().message());
  const absl::StatusOr<bool> matches = selector->Matches(Device(device));
  if (!matches.ok()) return matches.status().ToString();
  return *matches ? "true" : "false";
}

std::string Repeated(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

DeviceData Gpu() {
  return {.driver = "gpu.example.com",
          .attributes = {{"model", std::string("H100 NVL")},
                         {"index", int64_t{3}},
                         {"healthy", true},
                         {"gpu.example.com/numa", int64_t{1}},
                         {"numa", int64_t{0}},
                         {"firmware", *Semver::Parse("570.86.15")},
                         {"lanes", std::vector<AttributeScalar>{int64_t{4}, int64_t{8}}},
                         {"net.example.com/address", std::string("10.40.1.7")}},
          .capacity = {{"memory", *Quantity::Parse("80Gi")}, {"absurd", *Quantity::Parse("1e40")}}};
}

TEST_CASE("each line of cases.txt is true, or fails as it says") {
  std::ifstream file(CASES_FILE);
  REQUIRE(file.good());
  for (std::string line; std::getline(file, line);) {
    if (line.empty() || line.starts_with('#')) continue;
    CAPTURE(line);
    const size_t mark = line.find(" // fails: ");
    if (mark == std::string::npos) {
      CHECK(Outcome(line) == "true");
    } else {
      CHECK_THAT(Outcome(line), HasSubstring("INVALID_ARGUMENT") && HasSubstring(line.substr(mark + 11)));
    }
  }
}

TEST_CASE("a selector sees the device") {
  const auto [expression, outcome] = GENERATE(table<std::string, std::string>({
      {"device.driver == 'gpu.example.com' && !device.allowMultipleAllocations", "true"},
      {"a.model.lowerAscii().matches('h(100|200)') && a.healthy && a.index >= 3", "true"},
      {"a.index > 3", "false"},
      {"a.numa == 1", "true"},
      {"a.firmware.compareTo(semver('570.86', true)) > 0 && a.firmware.major() == 570", "true"},
      {"a.lanes.includes(8) && a.index.includes(3) && !a.lanes.includes(3)", "true"},
      {"c.memory.compareTo(quantity('80Gi')) >= 0 && c.memory == quantity('81920Mi')", "true"},
      {"c.memory.isGreaterThan(quantity('86G'))", "false"},
      {"cidr('10.40.0.0/16').containsIP(string(device.attributes['net.example.com'].address))", "true"},
      {"device.attributes['other'].size() == 0 && !('other' in device.attributes)", "true"},
      {"has(device.attributes['other'].model) || 'model' in device.capacity['other']", "false"},
      {"a.?profile.orValue('full') == 'full' && a.?index.orValue(0) == 3", "true"},
      {"device.attributes.all(domain, domain.endsWith('.example.com'))", "true"},
      {"a.profile == 'x' || a.healthy", "true"},
      {"a.profile == 'x' && !a.healthy", "false"},
      {"a.model == 3", "false"},
      {"a.profile == 'x'", R"(INVALID_ARGUMENT: no such key: "profile")"},
      {"a.model", "INVALID_ARGUMENT: the result is of type string, not bool"},
      {"a.model > 3", "INVALID_ARGUMENT: no such overload: string and int cannot be ordered"},
      {"a.firmware == '570.86.15'", "INVALID_ARGUMENT: no such overload: kubernetes.Semver == string"},
      {"a.firmware != '570.86.15'", "true"},
      {"c.absurd.isLessThan(c.memory)", "INVALID_ARGUMENT: a capacity of 1e28 or more is unsupported"},
      {"cel.bind(a, a.index, cel.bind(b, a + 1, a + b)) == 7", "true"},
      {"cel.bind(unused, a.profile, true)", "true"},
  }));
  CAPTURE(expression);
  CHECK(Outcome("cel.bind(a, device.attributes['gpu.example.com'], "
                "cel.bind(c, device.capacity['gpu.example.com'], " +
                    expression + "))",
                Gpu()) == outcome);
}

TEST_CASE("a refusal names the cause and its place") {
  const auto [expression, message] = GENERATE(table<std::string, std::string>({
      {"", "syntax error: expected a value, found the end (line 1, column 1)"},
      {"true &&\n 'é' = 1", R"(unexpected character "=" (line 2, column 6))"},
      {"devce.driver == 'x'", R"(undeclared name "devce")"},
      {"true || url('https://example.com').getHost() == ''", R"(unsupported function "url")"},
      {"format.dns1123Label().validate('a').hasValue()", R"(unsupported function "format.dns1123Label")"},
      {"device.driver.startsWith()", R"(there is no method "startsWith" with 0 arguments)"},
      {"has(device)", "has() takes one field selection"},
      {"'abc", "the string has no closing quote"},
      {"9223372036854775808 > 0", "is out of range"},
      {"'\xff' == ''", "not UTF-8"},
      {"true" + Repeated(" ", kMaxExpressionBytes - 3), "has 10241 bytes, and the limit is 10240"},
      {Repeated("(", kMaxNesting) + "true" + Repeated(")", kMaxNesting), "nested more than 250 deep"},
      {Repeated("[", 10'000), "nested more than 250 deep"},
      {"device" + Repeated(".a", 5'000), "chains more than 1000 operations"},
  }));
  CHECK_THAT(Outcome(expression), HasSubstring("refused: ") && HasSubstring(message));
}

TEST_CASE("expressions just within the limits run") {
  CHECK(Outcome("true" + Repeated(" ", kMaxExpressionBytes - 4)) == "true");
  CHECK(Outcome(Repeated("(", kMaxNesting - 1) + "true" + Repeated(")", kMaxNesting - 1)) == "true");
  CHECK(Outcome(Repeated("false||", 1'400) + "true") == "true");
  CHECK(Outcome("size(device.driver)" + Repeated("+1", 990) + " == 990") == "true");
  CHECK(Outcome("lists.range(500).all(x, lists.range(500).all(y, x + y >= 0))") == "true");
}

TEST_CASE("runaway work ends in an error that nothing absorbs") {
  const std::string doubling = Repeated("cel.bind(x, x + x, ", 40) + "size(x) > 0" + Repeated(")", 40);
  const std::string sharing = Repeated("cel.bind(x, [x, x], ", 60);
  const std::string expression =
      GENERATE_COPY("cel.bind(x, lists.range(100), " + Repeated("x.all(y, ", 6) + "true" + Repeated(")", 7),
                    "cel.bind(x, 'ab', " + doubling + ")", "cel.bind(x, [1], " + doubling + ")",
                    "cel.bind(x, 1, " + sharing + "x == x" + Repeated(")", 61),
                    "cel.bind(x, 1, " + sharing + "x.flatten(99) == []" + Repeated(")", 61),
                    "cel.bind(x, 1, " + sharing + "'%s'.format([x]) == ''" + Repeated(")", 61),
                    "'aaaaaaaaaa'" + Repeated(".replace('a', 'aaaaaaaaaa')", 20) + " == ''",
                    std::string("lists.range(9223372036854775807) == []"),
                    std::string("lists.range(100000).distinct() == []"),
                    std::string("lists.range(100000).exists(i, 'a'.matches('(b{30}){30}' + string(i)))"));
  CAPTURE(expression);
  CHECK_THAT(Outcome(expression + " || true"), HasSubstring("RESOURCE_EXHAUSTED: the evaluation"));
}

TEST_CASE("a quantity reads back from its text") {
  const auto [text, shortest] = GENERATE(table<std::string, std::string>({{"81920Mi", "80Gi"},
                                                                          {"1.5", "1500m"},
                                                                          {"0Ki", "0"},
                                                                          {"1e3", "1k"},
                                                                          {"-2048", "-2Ki"},
                                                                          {"1e-12", "1n"}}));
  CHECK(Quantity::Parse(text)->ToString() == shortest);
  CHECK(Quantity::Parse(shortest) == Quantity::Parse(text));
}

}  // namespace
}  // namespace muster::cel
