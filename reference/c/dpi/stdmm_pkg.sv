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

  import "DPI-C" function chandle stdmm_coverage_new(input string unit_class);
  import "DPI-C" function void stdmm_coverage_free(input chandle coverage);

  import "DPI-C" stdmm_dpi_coverage_sample = function int stdmm_coverage_sample(
    input chandle coverage, input string a_format, input string b_format,
    input stdmm_codes_t a, input stdmm_codes_t b,
    input stdmm_codes_t a_scales, input stdmm_codes_t b_scales, input int k, input int unsigned c);

  import "DPI-C" stdmm_dpi_coverage_bin = function int stdmm_coverage_bin(
    input chandle coverage, input int index,
    output string group, output string name, output longint unsigned count);

`ifdef STDMM_COVERGROUPS
  // One instance for each group, whose bins have the numbers that stdmm_coverage_bin gives them.
  covergroup stdmm_bins(string group, int first, int last) with function sample(int index);
    option.per_instance = 1;
    option.name = group;
    filled: coverpoint index {bins number[] = {[first : last]};}
  endgroup
`endif

  // Prints how full each group is. Unless the file is 0, it gets a line with the format's version,
  // and then each bin's number, group, name and count, with tabs between. With STDMM_COVERGROUPS
  // defined it also hands the bins to the simulator's own coverage, so call it once.
  function automatic void stdmm_coverage_report(chandle coverage, int file);
    string group, name, next, missed;
    longint unsigned count;
    int index = 0, first, filled[$];
    int status = stdmm_coverage_bin(coverage, index, next, name, count);
    if (file != 0) $fdisplay(file, "# stdmm coverage 1");
    while (status == STDMM_OK) begin
      group = next;
      first = index;
      missed = "";
      filled.delete();
      while (status == STDMM_OK && next == group) begin
        if (file != 0) $fdisplay(file, "%0d\t%s\t%s\t%0d", index, group, name, count);
        if (count > 0) filled.push_back(index);
        else if (missed == "") missed = {", but not ", name};
        index++;
        status = stdmm_coverage_bin(coverage, index, next, name, count);
      end
      $display("  %s: %0d of %0d%s", group, filled.size(), index - first, missed);
`ifdef STDMM_COVERGROUPS
      begin
        stdmm_bins own = new(group, first, index - 1);
        foreach (filled[i]) own.sample(filled[i]);
      end
`endif
    end
  endfunction
endpackage
