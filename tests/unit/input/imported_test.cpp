#include <gtest/gtest.h>

#include "input/imported/torch_names.hpp"
#include "input/text/decimal.hpp"

namespace clprof::input {
namespace {

TEST(ScaledDecimal, IsExactAndRounds) {
  EXPECT_EQ(scaled_decimal("1711964646123456.789", 3), 1711964646123456789);
  EXPECT_EQ(scaled_decimal("-2.5E+2", 0), -250);
  EXPECT_EQ(scaled_decimal("0,0015", 3), 2);
  EXPECT_EQ(scaled_decimal("0.00149999999999999999999999999999999999999999", 3), 1);
  EXPECT_EQ(scaled_decimal("1e-3000", 3), 0);
  for (const char* bad :
       {"", "-", ".", "1.2.3", "1,200.5", "1e", "1e99999", "9223372036854775.808", "1e30", "nan"})
    EXPECT_FALSE(scaled_decimal(bad, 3)) << bad;
}

TEST(TorchNames, ShapesAreWrittenAsTheShimWritesThem) {
  Texts texts("file");
  Span span{.name = texts.add("aten::cat")};
  set_inputs(span, "[[[1], [2], [3], [4], [5], [6]], [], [7], [], []]", "", texts);
  EXPECT_EQ(texts[span.detail], "[[[1], [2], [3], [4], 2 more], [], [7]]");
}

TEST(TorchNames, TooManyShapesAreNotToldApart) {
  Texts texts("file");
  for (size_t i = 0; i < log::kMostShapes; ++i) texts.add_shapes(std::to_string(i));
  EXPECT_EQ(texts[texts.add_shapes("7")], "7");
  EXPECT_FALSE(texts.has_too_many_shapes());
  EXPECT_EQ(texts[texts.add_shapes("new")], log::kTooManyShapes);
  EXPECT_TRUE(texts.has_too_many_shapes());
}

TEST(Spool, ReplaysMixedItemsInOrderBesideAnother) {
  Spool<uint32_t, uint64_t> one, other;
  constexpr uint32_t kCount = 50'000;
  for (uint32_t i = 0; i < kCount; ++i) {
    i % 3 == 0 ? one.add(i) : one.add(uint64_t{i});
    other.add(i);
  }
  other.clear();
  for (int pass = 0; pass < 2; ++pass) {
    uint32_t next = 0;
    one.replay([&](auto item) { next += item == next && (sizeof item == 4) == (next % 3 == 0); });
    EXPECT_EQ(next, kCount);
  }
}

}  // namespace
}  // namespace clprof::input
