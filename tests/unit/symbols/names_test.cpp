#include "symbols/names.hpp"

#include <gtest/gtest.h>

namespace clprof::symbols {
namespace {

TEST(Names, OnlyMangledSymbolsChange) {
  EXPECT_EQ(demangle("_Z5scaleIfLi256EEvPT_S0_"), "void scale<float, 256>(float*, float)");
  for (const char* plain : {"f", "i", "node", "_Znotmangled", ""}) EXPECT_EQ(demangle(plain), plain);
}

TEST(Names, ShortOnesAndPlainOnesStay) {
  EXPECT_EQ(shorten("void scale<float, 256>(float*, float)"), "void scale<float, 256>(float*, float)");
  EXPECT_EQ(shorten(std::string(200, 'x')), std::string(200, 'x'));
}

TEST(Names, ShorteningKeepsWhatTellsKernelsApart) {
  EXPECT_EQ(shorten("void at::native::vectorized_elementwise_kernel<4, at::native::FillFunctor<float>, "
                    "std::array<char*, 1ul> >(int, at::native::FillFunctor<float>, std::array<char*, 1ul>)"),
            "vectorized_elementwise_kernel<4, FillFunctor<..>, array<..>>");
  EXPECT_EQ(
      shorten("void at::native::each<4, at::native::(anonymous namespace)::clamp(at::TensorIteratorBase&)::"
              "{lambda()#1}::operator()() const::{lambda(float)#1}>(int, char**)"),
      "each<4, clamp>");
}

TEST(Names, UnbalancedBracketsDoNoHarm) {
  for (const char letter : {'<', '>', '(', ')', '{', ':'}) {
    const std::string name = "kernel<" + std::string(100'000, letter);
    EXPECT_TRUE(shorten(name).starts_with(letter == ':' ? "kernel<" : "kernel")) << letter;
  }
}

}  // namespace
}  // namespace clprof::symbols
