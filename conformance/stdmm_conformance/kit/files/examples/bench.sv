// Drives a unit while the scoreboard watches. It fails if any result is wrong.
//   +random=N +seed=S  N random dot products, 5,000 by default
//   +format=NAME       only this format, on both sides
//   +vectors=FILE      in their place, the steps of a file in vectors/, each checked against its D
//   +fault             plant a fault in our own unit
module bench #(
    parameter string CLASS = "unit-16",  // or "unit-8" or "unit-mx"
    parameter int LANES = 16
);
  localparam int LANE_BITS = CLASS == "unit-16" ? 16 : 8;
  localparam int WIDTH = LANES * LANE_BITS > 256 ? LANES * LANE_BITS : 256;
  localparam int FORMATS = CLASS == "unit-mx" ? 3 : 2;
  localparam int PATIENCE = 1000;  // cycles

  logic clk = 0, rst = 1;
  logic in_valid = 0, in_ready, in_slot = 0, in_first, in_last, out_valid, out_ready = 1;
  logic [WIDTH-1:0] in_a, in_b;
  logic [1:0] in_a_format, in_b_format;
  logic [7:0] in_a_scale, in_b_scale;
  logic [31:0] in_c, out_d;
  string a_format, b_format;
  int checked, wrong, waiting;

  stdmm_unit dut (.*, .out_slot());
  scoreboard #(CLASS, LANES, LANE_BITS, WIDTH) board (.*);

  always #5 clk = ~clk;

`ifdef STDMM_OWN_UNIT
  // Rounding loses its sticky bit. Verilator 5.006 drops a force that is made at time 0.
  initial #1 if ($test$plusargs("fault")) force dut.core.sticky = 1'b0;
`endif

  // A unit that stops, or whose handshake is unknown, would otherwise hang the run.
  int idle = 0;
  always @(posedge clk) begin
    idle <= (in_valid && in_ready || out_valid) === 1 ? 0 : idle + 1;
    if (idle == PATIENCE) $fatal(1, "the unit takes no block, or gives no result");
  end

  function automatic string format_name(int port);
    if (CLASS == "unit-16") return port == 0 ? "bfloat16" : "binary16";
    if (CLASS == "unit-8") return port == 0 ? "e4m3" : "e5m2";
    if (port == 2) return "mxfp4";
    return port == 0 ? "mxfp8-e4m3" : "mxfp8-e5m2";
  endfunction

  function automatic int port_of(string name);
    for (int port = 0; port < FORMATS; port++) if (format_name(port) == name) return port;
    $fatal(1, "%s has no format %s: set CLASS to a class that has it", CLASS, name);
    return 0;
  endfunction

  task automatic choose_formats(int a_port, int b_port);
    in_a_format = 2'(a_port);
    in_b_format = 2'(b_port);
    a_format = format_name(a_port);
    b_format = format_name(b_port);
  endtask

  // Inputs change on the falling edge, and the unit takes them on a rising edge.
  task automatic send(logic [WIDTH-1:0] a, logic [WIDTH-1:0] b, bit first, bit last);
    in_a = a;
    in_b = b;
    in_first = first;
    in_last = last;
    in_valid = 1;
    #1;
    while (in_ready !== 1) @(negedge clk) #1;
    @(negedge clk) in_valid = 0;
  endtask

  // ---- Random stimulus. It has its own generator, so that every simulator draws the same. ----

  longint unsigned state = 1;
  function automatic int unsigned below(int unsigned count);
    state = state * 64'd6364136223846793005 + 64'd1442695040888963407;
    return state[63:32] % count;
  endfunction

  // A code near 1, or at most `reach` ranks away. Some have few bits set, so that sums tie.
  function automatic int unsigned random_code(int bits, int unsigned reach);
    int unsigned ranks = 32'd1 << (bits - 1), offset = below(reach), cleared = below(bits + 6);
    int unsigned rank = (ranks / 2 - reach / 2 + offset) % ranks, negative = below(2);
    if (cleared < bits) rank = rank >> cleared << cleared;
    return negative * ranks + rank;
  endfunction

  function automatic logic [WIDTH-1:0] random_codes(logic [1:0] port, int narrowness, int sparsity);
    int bits = port == 2 ? 4 : LANE_BITS;
    logic [WIDTH-1:0] codes = 0;
    for (int lane = 0; lane < LANES; lane++) begin
      int unsigned code = random_code(bits, (1 << (bits - 1) >> narrowness) + 1);
      if (below(sparsity) == 0) codes[lane*LANE_BITS+:LANE_BITS] = LANE_BITS'(code);
    end
    return codes;
  endfunction

  task automatic random_dot_product();
    int blocks = 1 + below(3), narrowness = below(6), sparsity = 1 + below(3);
    int a_port = below(FORMATS), b_port = below(FORMATS);
    string only;
    if ($value$plusargs("format=%s", only)) choose_formats(port_of(only), port_of(only));
    else choose_formats(a_port, CLASS == "unit-16" ? a_port : b_port);
    in_c = random_code(32, 32'h80000000 >> narrowness);
    for (int block = 0; block < blocks; block++) begin
      logic [WIDTH-1:0] a = random_codes(in_a_format, narrowness, sparsity);
      logic [WIDTH-1:0] b = random_codes(in_b_format, narrowness, 1);
      if (block * LANES % 32 == 0) begin
        in_a_scale = 8'(128 - (128 >> narrowness) + below(256 >> narrowness));
        in_b_scale = 8'(128 - (128 >> narrowness) + below(256 >> narrowness));
      end
      send(a, b, block == 0, block == blocks - 1);
    end
  endtask

  // ---- Steps from a file. Each result is sent on its own, as this unit has one dot product. ----

  int file, unlike_the_file = 0;
  int unsigned words[$], from_file[$];

  // Reads this many words into `words`, past any comments.
  task automatic read_words(int count);
    string word, rest;
    words.delete();
    while (words.size() < count) begin
      if ($fscanf(file, "%s", word) != 1) $fatal(1, "the vectors end early: write them again");
      if (word == "//") void'($fgets(rest, file));
      else words.push_back(word.atohex());
    end
  endtask

  task automatic replay_step(int m, int n, int k, int a_scales, int b_scales);
    int a = 1, b = a + m * k, sigma = b + k * n, tau = sigma + m * a_scales;
    int c = tau + b_scales * n, d = c + m * n;
    read_words(d + m * n);
    for (int at = 0; at < m * n; at++) begin
      from_file.push_back(words[d+at]);
      in_c = words[c+at];
      for (int first = 0; first < k; first += LANES) begin
        logic [WIDTH-1:0] row = 0, column = 0;
        for (int lane = 0; lane < LANES; lane++) begin
          row[lane*LANE_BITS+:LANE_BITS] = LANE_BITS'(words[a+at/n*k+first+lane]);
          column[lane*LANE_BITS+:LANE_BITS] = LANE_BITS'(words[b+(first+lane)*n+at%n]);
        end
        if (a_scales > 0) in_a_scale = 8'(words[sigma+at/n*a_scales+first/32]);
        if (b_scales > 0) in_b_scale = 8'(words[tau+first/32*n+at%n]);
        send(row, column, first == 0, first + LANES == k);
      end
    end
  endtask

  task automatic replay(string path);
    string a_name, b_name, rest;
    int version, m, n, k, a_scales, b_scales, steps;
    file = $fopen(path, "r");
    if (file == 0) $fatal(1, "cannot read %s: check the path", path);
    void'($fgets(rest, file));
    if ($sscanf(rest, "// stdmm steps %d %s %s", version, a_name, b_name) != 3 || version != 1)
      $fatal(1, "%s does not begin as version 1 of the steps does: write it with stdmm kit", path);
    choose_formats(port_of(a_name), port_of(b_name));
    read_words(7);
    {m, n, k, a_scales, b_scales, steps} = {words[1], words[2], words[3], words[4], words[5], words[6]};
    if (k % LANES != 0) $fatal(1, "K is %0d: give stdmm kit --shape a multiple of %0d", k, LANES);
    for (int step = 0; step < steps; step++) replay_step(m, n, k, a_scales, b_scales);
  endtask

  always @(posedge clk)
    if (out_valid && from_file.size() > 0) begin
      int unsigned right;
      right = from_file.pop_front();
      if (out_d !== right) unlike_the_file++;
    end

  initial begin
    string path;
    int count = 5000;
    void'($value$plusargs("random=%d", count));
    void'($value$plusargs("seed=%d", state));
    repeat (2) @(negedge clk);
    rst = 0;
    if ($value$plusargs("vectors=%s", path)) replay(path);
    else for (int number = 0; number < count; number++) random_dot_product();
    while (waiting > 0) @(negedge clk);
    board.report();
    if (unlike_the_file > 0) $display("%0d differ from the D of %s", unlike_the_file, path);
    $fflush;
    if (wrong > 0 || unlike_the_file > 0 || checked == 0) $fatal(1, "FAILED");
    $finish;
  end
endmodule
