// Runs a `stdmm export --form memh` bundle through a dot-product unit, and writes results.memh
// for `stdmm check`. Run it in the bundle's folder, with that folder on the include path.
//
// To test your own unit, wrap it in the ports of stdmm_unit, or change the instance, the task
// send_block and the function port_format. The plusarg +device=NAME names it in the results.
module testbench #(
    parameter string CLASS = "unit-16",  // or "unit-8" or "unit-mx"
    parameter int LANES = CLASS == "unit-16" ? 16 : 32  // the products in a block
);
  timeunit 1ns; timeprecision 1ns;
  `include "bundle.svh"

  localparam int LANE_BITS = CLASS == "unit-16" ? 16 : 8;
  localparam int WIDTH = LANES * LANE_BITS > 256 ? LANES * LANE_BITS : 256;
  localparam int SCALE_BLOCK = CLASS == "unit-mx" ? 32 : 0;
  localparam int PATIENCE = 1000;  // cycles

  logic [63:0] cases[STDMM_CASES * STDMM_RECORD];
  logic [63:0] data[STDMM_DATA_WORDS];
  int record;  // where the present case starts in `cases`

  logic clk = 0, rst = 1;
  logic in_valid = 0, in_ready, in_first, in_last, out_valid;
  logic [WIDTH-1:0] in_a, in_b;
  logic [1:0] in_a_format, in_b_format;
  logic [7:0] in_a_scale, in_b_scale;
  logic [31:0] in_c, out_d;

  stdmm_unit dut (.*, .in_slot(1'b0), .out_slot(), .out_ready(1'b1));

  always #5 clk = ~clk;

  function automatic int field(int place);
    return int'(cases[record+place]);
  endfunction

  // One code of an input, or `absent` if the input lacks it. One row or column may serve all.
  function automatic int code(int name, int row, int column, int absent, bit broadcast = 0);
    int rows = field(name + STDMM_ROWS), columns = field(name + STDMM_COLUMNS);
    int i = broadcast && rows == 1 ? 0 : row, j = broadcast && columns == 1 ? 0 : column;
    if (i >= rows || j >= columns) return absent;
    return int'(data[field(name+STDMM_ADDRESS)+i*columns+j]);
  endfunction

  // What the unit's format port calls this operand's format, or -1 if the unit lacks it.
  function automatic int port_format(int name);
    case (field(name + STDMM_FORMAT))
      STDMM_FORMAT_BFLOAT16: return LANE_BITS == 16 ? 0 : -1;
      STDMM_FORMAT_BINARY16: return LANE_BITS == 16 ? 1 : -1;
      STDMM_FORMAT_E4M3: return LANE_BITS == 8 ? 0 : -1;
      STDMM_FORMAT_E5M2: return LANE_BITS == 8 ? 1 : -1;
      STDMM_FORMAT_E2M1: return SCALE_BLOCK != 0 ? 2 : -1;
      default: return -1;
    endcase
  endfunction

  function automatic bit has(int name, int format);
    return field(name + STDMM_FORMAT) == format;
  endfunction

  function automatic bit takes(int operand, int scales, int block);
    return port_format(operand) >= 0 && field(block) == SCALE_BLOCK
        && has(scales, SCALE_BLOCK != 0 ? STDMM_FORMAT_E8M0 : 0);
  endfunction

  function automatic bit supported();
    return field(STDMM_OPERATION) == STDMM_OPERATION_MATMUL
        && field(STDMM_PROFILE) == STDMM_PROFILE_BLOCKED
        && field(STDMM_OUT_FORMAT) == STDMM_FORMAT_BINARY32
        && field(STDMM_ROUNDING) == STDMM_ROUNDING_RNE
        && field(STDMM_SATURATE) == 0 && field(STDMM_SPLIT) == 0
        && has(STDMM_IN_ALPHA, 0) && has(STDMM_IN_BETA, 0) && has(STDMM_IN_BIAS, 0)
        && (has(STDMM_IN_C, 0) || has(STDMM_IN_C, STDMM_FORMAT_BINARY32))
        && takes(STDMM_IN_A, STDMM_IN_A_SCALES, STDMM_A_BLOCK)
        && takes(STDMM_IN_B, STDMM_IN_B_SCALES, STDMM_B_BLOCK);
  endfunction

  // Inputs change on the falling edge, and the unit takes them on a rising edge.
  task automatic send_block(int row, int column, int block, int blocks);
    logic [WIDTH-1:0] a = 0, b = 0;
    for (int lane = 0; lane < LANES; lane++) begin
      int k = block * LANES + lane;  // zeros fill the last block
      a[lane*LANE_BITS+:LANE_BITS] = LANE_BITS'(code(STDMM_IN_A, row, k, 0));
      b[lane*LANE_BITS+:LANE_BITS] = LANE_BITS'(code(STDMM_IN_B, k, column, 0));
    end
    in_a = a;
    in_b = b;
    in_a_format = 2'(port_format(STDMM_IN_A));
    in_b_format = 2'(port_format(STDMM_IN_B));
    in_a_scale = 8'(code(STDMM_IN_A_SCALES, row, block * LANES / 32, 127));
    in_b_scale = 8'(code(STDMM_IN_B_SCALES, block * LANES / 32, column, 127));
    in_c = code(STDMM_IN_C, row, column, 0, 1);
    in_first = block == 0;
    in_last = block == blocks - 1;
    in_valid = 1;
    #1;
    for (int waited = 0; in_ready !== 1; waited++) begin
      if (waited == PATIENCE) $fatal(1, "the unit takes no block");
      @(negedge clk) #1;
    end
    @(negedge clk) in_valid = 0;
  endtask

  task automatic dot_product(int row, int column, output logic [31:0] result);
    // With K = 0 one block of zeros is sent, which gives c as a result has to have it.
    int length = field(STDMM_IN_A + STDMM_COLUMNS);
    int blocks = length == 0 ? 1 : (length + LANES - 1) / LANES;
    for (int block = 0; block < blocks; block++) send_block(row, column, block, blocks);
    for (int waited = 0; out_valid !== 1; waited++) begin
      if (waited == PATIENCE) $fatal(1, "the unit gives no result");
      @(negedge clk);
    end
    result = out_d;
  endtask

  task automatic answer(int results, int number);
    logic [31:0] result;
    $fdisplay(results, "%h %h %h", number, STDMM_STATUS_RESULT, field(STDMM_RESULT_WORDS));
    for (int row = 0; row < field(STDMM_IN_A + STDMM_ROWS); row++)
      for (int column = 0; column < field(STDMM_IN_B + STDMM_COLUMNS); column++) begin
        dot_product(row, column, result);
        $fdisplay(results, "%h", result);
      end
  endtask

  initial begin
    int results;
    string device = {"a unit of the class ", CLASS};
    $readmemh("cases.memh", cases);
    $readmemh("data.memh", data);
    results = $fopen("results.memh", "w");
    if (results == 0) $fatal(1, "cannot write results.memh");
    void'($value$plusargs("device=%s", device));
    $fdisplay(results, "// info device %s, simulated", device);
    $fdisplay(results, "%h %h", STDMM_VERSION, STDMM_STAMP);
    repeat (2) @(negedge clk);
    rst = 0;
    for (int number = 0; number < STDMM_CASES; number++) begin
      record = number * STDMM_RECORD;
      if (supported()) answer(results, number);
      else $fdisplay(results, "%h %h 0", number, STDMM_STATUS_UNSUPPORTED);
    end
    $fclose(results);
    $finish;
  end
endmodule
