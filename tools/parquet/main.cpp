// clprof-parquet: the part of `clprof convert` that needs Apache Arrow. export/rows/parquet_writer.hpp has
// the protocol.
#include <arrow/io/file.h>
#include <arrow/util/compression.h>
#include <parquet/column_writer.h>
#include <parquet/exception.h>
#include <parquet/file_writer.h>

#include <iostream>

#include "export/rows/batch.hpp"

namespace {

using clprof::exports::Batch;
using parquet::schema::GroupNode;

void read_bytes(void* bytes, size_t size) {
  if (!std::cin.read(static_cast<char*>(bytes), static_cast<std::streamsize>(size)))
    throw std::runtime_error("the table is cut short");
}

int64_t read_number() {
  int64_t number = 0;
  read_bytes(&number, sizeof number);
  return number;
}

std::string read_text() {
  std::string text(read_number(), '\0');
  read_bytes(text.data(), text.size());
  return text;
}

template <class Writer>
void copy_column(parquet::ColumnWriter& writer, int64_t rows, auto&& value_of) {
  std::vector<int64_t> cells(rows);
  read_bytes(cells.data(), cells.size() * sizeof(int64_t));
  std::vector<int16_t> is_present;
  std::vector<typename Writer::T> values;
  for (const int64_t cell : cells) {
    if (is_present.emplace_back(cell != Batch::kNull)) values.push_back(value_of(cell));
  }
  static_cast<Writer&>(writer).WriteBatch(rows, is_present.data(), nullptr, values.data());
}

void copy_batch(parquet::RowGroupWriter& group, int64_t rows) {
  std::vector<std::string> texts(read_number());
  for (std::string& text : texts) text = read_text();
  for (int column = 0; column < group.num_columns(); ++column) {
    parquet::ColumnWriter& writer = *group.NextColumn();
    if (writer.type() == parquet::Type::INT64) {
      copy_column<parquet::Int64Writer>(writer, rows, [](int64_t cell) { return cell; });
    } else {
      copy_column<parquet::ByteArrayWriter>(writer, rows,
                                            [&](int64_t cell) { return parquet::ByteArray(texts[cell]); });
    }
  }
  group.Close();
}

void write_file(const std::string& path) {
  parquet::WriterProperties::Builder properties;
  if (arrow::util::Codec::IsAvailable(arrow::Compression::ZSTD))
    properties.compression(arrow::Compression::ZSTD);
  parquet::schema::NodeVector fields(read_number());
  for (auto& field : fields) {
    const std::string name = read_text();
    const bool is_text = read_number() != 0;
    field = parquet::schema::PrimitiveNode::Make(
        name, parquet::Repetition::OPTIONAL,
        is_text ? parquet::LogicalType::String() : parquet::LogicalType::None(),
        is_text ? parquet::Type::BYTE_ARRAY : parquet::Type::INT64);
    // Times and ids never repeat, so a dictionary would only add to them.
    if (!is_text) properties.disable_dictionary(name);
  }
  PARQUET_ASSIGN_OR_THROW(const auto stream, arrow::io::FileOutputStream::Open(path));
  const auto schema =
      std::static_pointer_cast<GroupNode>(GroupNode::Make("schema", parquet::Repetition::REQUIRED, fields));
  const auto file = parquet::ParquetFileWriter::Open(stream, schema, properties.build());
  while (const int64_t rows = read_number()) copy_batch(*file->AppendRowGroup(), rows);
  file->Close();
  PARQUET_THROW_NOT_OK(stream->Close());
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 2 || std::string_view(arguments[1]) != "--serve") {
    std::cerr << "clprof-parquet is run by: clprof convert INPUT --to parquet -o OUT\n";
    return 2;
  }
  try {
    while (std::cout << std::endl && std::cin.peek() != EOF) write_file(read_text());
  } catch (const std::exception& error) {
    std::cout << error.what() << std::endl;
    return 1;
  }
}
