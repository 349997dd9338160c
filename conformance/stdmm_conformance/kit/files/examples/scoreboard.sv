// A passive scoreboard: it watches a unit's ports, and compares each result with libstdmm's.
// The plusarg +arithmetic=NAME chooses blocked, which is the default, or a model in the kit.
// It also counts the suite's bins that the stimulus fills, and +coverage=FILE lists them all.
module scoreboard #(
    parameter string CLASS = "unit-16",
    parameter int LANES = 16,
    parameter int LANE_BITS = 16,
    parameter int WIDTH = 256
) (
    input logic clk, rst,
    input string a_format, b_format,
    input logic in_valid, in_ready, in_slot, in_first, in_last,
    input logic [WIDTH-1:0] in_a, in_b,
    input logic [7:0] in_a_scale, in_b_scale,
    input logic [31:0] in_c,
    input logic out_valid, out_ready,
    input logic [31:0] out_d,
    output int checked, wrong, waiting
);
  import stdmm_pkg::*;
  localparam int SHOWN = 5;

  string arithmetic = "blocked";
  chandle coverage;
  initial begin
    void'($value$plusargs("arithmetic=%s", arithmetic));
    coverage = stdmm_coverage_new(CLASS);
  end

  task automatic report();
    string path;
    int file = 0;
    if ($value$plusargs("coverage=%s", path)) begin
      file = $fopen(path, "w");
      if (file == 0) $fatal(1, "cannot write %s: check the path", path);
    end
    $display("The bins of %s that this stimulus fills:", CLASS);
    stdmm_coverage_report(coverage, file);
    if (file != 0) $fclose(file);
    $display("%0d results checked, %0d wrong", checked, wrong);
  endtask

  // Products gather until the last block, or STDMM_MAX_K, as an instruction may span several blocks.
  // A longer dot product is scored in pieces, through a binary32 c. That is right only if each piece
  // is whole instructions, and so never in exact, or in a model with exponent_bits.
  stdmm_codes_t a[2], b[2], a_scales[2], b_scales[2];
  int unsigned c[2];
  int length[2];
  bit is_whole[2];
  int unsigned expected[$];
  string inputs[$];

  function automatic string listed(stdmm_codes_t codes, int count);
    string text = "";
    for (int k = 0; k < count; k++) text = {text, $sformatf(" %0h", codes[k])};
    return text;
  endfunction

  // Scores the products that a slot holds, and leaves the result as its c.
  task automatic settle(bit slot);
    stdmm_codes_t x = a[slot], y = b[slot], x_scales = a_scales[slot], y_scales = b_scales[slot];
    int unsigned d;
    int status = stdmm_dot_scaled(
        arithmetic, a_format, b_format, x, y, x_scales, y_scales, length[slot], c[slot], d);
    int scales = a_format.substr(0, 1) == "mx" ? (length[slot] + 31) / 32 : 0;
    if (status != STDMM_OK)
      $fatal(1, "%s, %s times %s: %s", arithmetic, a_format, b_format, stdmm_status_text(status));
    if (in_last && is_whole[slot])
      status = stdmm_coverage_sample(
          coverage, a_format, b_format, x, y, x_scales, y_scales, length[slot], c[slot]);
    if (status != STDMM_OK) $fatal(1, "coverage of %s: %s", CLASS, stdmm_status_text(status));
    is_whole[slot] = 0;
    if (in_last && wrong >= SHOWN) inputs.push_back("");
    else if (in_last)
      inputs.push_back($sformatf(
          "  a (%s):%s\n  b (%s):%s\n  c: %h%s", a_format, listed(x, length[slot]), b_format,
          listed(y, length[slot]), c[slot],
          scales == 0 ? "" : {"\n  scales:", listed(x_scales, scales), ",", listed(y_scales, scales)}));
    c[slot] = d;
    length[slot] = 0;
  endtask

  task automatic take_block(bit slot);
    if (in_first) begin
      c[slot] = in_c;
      is_whole[slot] = 1;
      length[slot] = 0;
    end
    for (int lane = 0; lane < LANES; lane++) begin
      int k = length[slot] + lane;
      a[slot][k] = 32'(in_a[lane*LANE_BITS+:LANE_BITS]);
      b[slot][k] = 32'(in_b[lane*LANE_BITS+:LANE_BITS]);
      a_scales[slot][k/32] = 32'(in_a_scale);
      b_scales[slot][k/32] = 32'(in_b_scale);
    end
    length[slot] += LANES;
    if (in_last || length[slot] + LANES > STDMM_MAX_K) settle(slot);
    if (in_last) expected.push_back(c[slot]);
  endtask

  task automatic take_result();
    int unsigned right;
    string given;
    if (expected.size() == 0) $fatal(1, "the unit gave a result that no block asked for");
    right = expected.pop_front();
    given = inputs.pop_front();
    if (out_d !== right) begin
      if (wrong < SHOWN)
        $display("MISMATCH: the unit gave %h, and %s gives %h\n%s", out_d, arithmetic, right, given);
      wrong++;
    end
    checked++;
  endtask

  always @(posedge clk)
    if (rst) begin
      expected.delete();
      inputs.delete();
      waiting = 0;
    end else begin
      if (in_valid && in_ready) take_block(in_slot);
      if (out_valid && out_ready) take_result();
      waiting = expected.size();
    end
endmodule
