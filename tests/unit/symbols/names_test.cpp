#include "symbols/names.hpp"

#include <gmock/gmock.h>

#include <random>

#include "support/cut_apart.hpp"
#include "support/text.hpp"

namespace clprof::symbols {
namespace {

TEST(Names, OnlyMangledSymbolsChange) {
  EXPECT_EQ(demangle("_Z5scaleIfLi256EEvPT_S0_"), "void scale<float, 256>(float*, float)");
  for (const char* plain : {"f", "i", "node", "_Znotmangled", ""}) EXPECT_EQ(demangle(plain), plain);
}

TEST(Names, AreSpelledAsInTheirSource) {
  EXPECT_EQ(demangle("_ZTSN4dpnp6kernelIfEE"), "dpnp::kernel<float>");
  EXPECT_EQ(demangle("_ZTSN4sycl3_V16detail19__pf_kernel_wrapperI4stepIiEEE"), "step<int>");
  EXPECT_EQ(demangle("_ZN6solver4step17h0123456789abcdefE"), "solver::step");
  for (const char* fortran : {"__heat_MOD_step", "heat_mp_step_", "_QMheatPstep"})
    EXPECT_EQ(demangle(fortran), "heat::step");
  EXPECT_EQ(demangle("__omp_offloading_803_2c1f__Z5relaxi_l12"), "relax(int), target region at line 12");
}

TEST(Names, ThoseThatAreCutStayDistinct) {
  const std::string stem(40, 'k');
  EXPECT_THAT(cut_apart({stem + "<float, 1>", stem + "<float, 2>", stem + "<double, 1>", "short",
                         stem + "<float, 1>"},
                        24, ellipsized),
              testing::ElementsAre("kkkkkkkkkkk... [float 1]", "kkkkkkkkkkk... [float 2]",
                                   "kkkkkkkkkkkk... [double]", "short", "kkkkkkkkkkk... [float 1]"));
  std::mt19937 random(1);
  for (const size_t width : {8, 12, 30}) {
    std::set<std::string> names;
    for (int i = 0; i < 300; ++i) {
      std::string name = stem;
      for (int letters = 0; letters < 9; ++letters) name += "ab,_"[random() % 4];
      names.insert(name);
    }
    const std::vector<std::string> cut = cut_apart({names.begin(), names.end()}, width, ellipsized);
    EXPECT_EQ(std::set(cut.begin(), cut.end()).size(), names.size());
    EXPECT_THAT(cut, testing::Each(testing::SizeIs(testing::Le(width))));
  }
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

TEST(Names, AKernelLosesItsReturnTypeAndKeepsItsName) {
  EXPECT_EQ(shorten("std::enable_if<(((8)>(0)))&&lib::traits<float>::exists, void>::type "
                    "lib::add_and_norm<float, 8>(float*, long)"),
            "add_and_norm<float, 8>");
}

TEST(Names, RustsAreWhole) {
  const std::string legacy = demangle("_ZN1a13Grid$LT$T$GT$4send17h0123456789abcdefE");
  if (demangle("_RNvC1a4main") != "a::main") GTEST_SKIP() << "this build has no libiberty";
  EXPECT_EQ(legacy, "a::Grid<T>::send");
  EXPECT_EQ(demangle("_RNvMCs1_1aINtB2_4GridfE4sendB2_"), "<a::Grid<f32>>::send");
  EXPECT_EQ(demangle("_Read"), "_Read");
}

TEST(Names, APlainOneHasItsNamespacesAndNoTypes) {
  const auto plain = [](const std::string& function) {
    const std::string binary = "/lib/libz.so.1";
    return plain_name({.function = &function, .binary = &binary});
  };
  EXPECT_EQ(plain("std::pair<int, int> a::(anonymous namespace)::b<int>::f<2>(int (*)(int)) const"),
            "a::b::f");
  EXPECT_EQ(plain("a::b<int>::operator()(int) const"), "a::b::operator()");
  EXPECT_EQ(plain("a::b& a::operator<< <int>(a::b&, int)"), "a::operator<<");
  EXPECT_EQ(plain("a::b::operator->() const"), "a::b::operator->");
  EXPECT_EQ(plain("operator new(unsigned long)"), "operator new");
  EXPECT_EQ(plain("relax(int) [clone ._omp_fn.0]"), "relax");
  EXPECT_EQ(plain("main::{lambda(int)#1}::operator()(int) const"), "main::{lambda#1}::operator()");
  EXPECT_EQ(plain("libz.so.1+0x1234"), "libz.so.1");
}

TEST(Names, UnbalancedBracketsDoNoHarm) {
  for (const char letter : {'<', '>', '(', ')', '{', ':'}) {
    const std::string name = "kernel<" + std::string(100'000, letter);
    EXPECT_TRUE(shorten(name).starts_with(letter == ':' ? "kernel<" : "kernel")) << letter;
  }
}

}  // namespace
}  // namespace clprof::symbols
