// libstdmm through DPI-C. Link libstdmm.a, or load libstdmm.so, which both hold the C side.
// stdmm.h describes each function. Each returns a status, and its outputs count only if that is
// STDMM_OK. One call takes up to STDMM_MAX_K values.
package stdmm_pkg;
  localparam int STDMM_OK = 0;
  localparam int STDMM_MAX_K = 256;

  typedef int unsigned stdmm_codes_t[STDMM_MAX_K];
  typedef longint unsigned stdmm_long_codes_t[STDMM_MAX_K];

  import "DPI-C" function string stdmm_status_text(input int status);

  import "DPI-C" stdmm_dpi_dot = function int stdmm_dot(
    input string arithmetic, input string a_format, input string b_format,
    input stdmm_codes_t a, input stdmm_codes_t b, input int k,
    input int unsigned c, output int unsigned d);

  import "DPI-C" stdmm_dpi_dot_scaled = function int stdmm_dot_scaled(
    input string arithmetic, input string a_format, input string b_format,
    input stdmm_codes_t a, input stdmm_codes_t b,
    input stdmm_codes_t a_scales, input stdmm_codes_t b_scales, input int k,
    input int unsigned c, output int unsigned d);

  import "DPI-C" stdmm_dpi_dot_into = function int stdmm_dot_into(
    input string arithmetic, input string accumulator, input string a_format, input string b_format,
    input stdmm_long_codes_t a, input stdmm_long_codes_t b,
    input stdmm_codes_t a_scales, input stdmm_codes_t b_scales, input int k,
    input longint unsigned c, output longint unsigned d);

  // One value. `random` is read only if `random_width` is not 0.
  import "DPI-C" stdmm_dpi_convert = function int stdmm_convert(
    input string from_format, input string to_format, input string mode, input int saturate,
    input int random_width, input longint unsigned random,
    input longint unsigned x, output longint unsigned result);

  // One row of n values.
  import "DPI-C" stdmm_dpi_quantize = function int stdmm_quantize(
    input string from_format, input string to_format, input string scale_rule, input string mode,
    input int random_width, input stdmm_long_codes_t random,
    input stdmm_long_codes_t x, input int n,
    output stdmm_codes_t elements, output stdmm_codes_t scales, inout int unsigned tensor_scale);
endpackage
