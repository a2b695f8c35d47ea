#include "parquet_file.hpp"

#include <arrow/io/file.h>
#include <arrow/util/compression.h>
#include <parquet/column_writer.h>
#include <parquet/exception.h>
#include <parquet/file_writer.h>

#include "support/error.hpp"

namespace clprof::parquet_tool {
namespace {

using parquet::LogicalType;
using parquet::Repetition;
using parquet::schema::GroupNode;
using parquet::schema::PrimitiveNode;

std::shared_ptr<GroupNode> schema_of(const std::vector<ColumnValues>& columns) {
  parquet::schema::NodeVector fields;
  for (const ColumnValues& column : columns) {
    fields.push_back(PrimitiveNode::Make(column.name, Repetition::OPTIONAL,
                                         column.is_text ? LogicalType::String() : LogicalType::None(),
                                         column.is_text ? parquet::Type::BYTE_ARRAY : parquet::Type::INT64));
  }
  return std::static_pointer_cast<GroupNode>(GroupNode::Make("schema", Repetition::REQUIRED, fields));
}

std::shared_ptr<parquet::WriterProperties> properties_for(const std::vector<ColumnValues>& columns) {
  parquet::WriterProperties::Builder builder;
  if (arrow::util::Codec::IsAvailable(arrow::Compression::ZSTD))
    builder.compression(arrow::Compression::ZSTD);
  // Times and ids never repeat, so a dictionary would only add to them.
  for (const ColumnValues& column : columns) {
    if (!column.is_text) builder.disable_dictionary(column.name);
  }
  return builder.build();
}

void write_column(parquet::ColumnWriter& writer, const ColumnValues& column) {
  const auto rows = static_cast<int64_t>(column.is_present.size());
  if (column.is_text) {
    const std::vector<parquet::ByteArray> texts(column.texts.begin(), column.texts.end());
    static_cast<parquet::ByteArrayWriter&>(writer).WriteBatch(rows, column.is_present.data(), nullptr,
                                                              texts.data());
  } else {
    static_cast<parquet::Int64Writer&>(writer).WriteBatch(rows, column.is_present.data(), nullptr,
                                                          column.numbers.data());
  }
}

void naming_failures(const OutputFile& out, auto&& action) {
  try {
    action();
  } catch (const parquet::ParquetException& error) {
    throw Error("{}: cannot write: {}", out.name(), error.what());
  }
}

}  // namespace

struct ParquetFile::Writer {
  std::shared_ptr<arrow::io::FileOutputStream> stream;
  std::unique_ptr<parquet::ParquetFileWriter> file;
};

ParquetFile::ParquetFile(OutputFile& out, const std::vector<ColumnValues>& columns)
    : out_(out), writer_(std::make_unique<Writer>()) {
  naming_failures(out_, [&] {
    PARQUET_ASSIGN_OR_THROW(writer_->stream, arrow::io::FileOutputStream::Open(out_.path_to_fill()));
    writer_->file =
        parquet::ParquetFileWriter::Open(writer_->stream, schema_of(columns), properties_for(columns));
  });
}

ParquetFile::~ParquetFile() = default;

void ParquetFile::write_row_group(const std::vector<ColumnValues>& columns) {
  naming_failures(out_, [&] {
    parquet::RowGroupWriter* const group = writer_->file->AppendRowGroup();
    for (const ColumnValues& column : columns) write_column(*group->NextColumn(), column);
    group->Close();
  });
}

void ParquetFile::close() {
  naming_failures(out_, [&] {
    writer_->file->Close();
    PARQUET_THROW_NOT_OK(writer_->stream->Close());
  });
}

}  // namespace clprof::parquet_tool
