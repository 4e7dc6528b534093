include "mlir/Pass/PassBase.td"

// The ppl dialect loads the others that these passes need, and a module without it has no model.
class PPL_Pass<string flag> : Pass<"ppl-" # flag, "::mlir::ModuleOp">;

class PPL_Strict<string refusal> : Option<"strict", "strict", "bool", "true", "Refuse " # refusal>;
class PPL_Names<string flag, string what>
    : ListOption<flag, flag, "std::string", what # ", each as NAME or NAME=KEY">;

//===----------------------------------------------------------------------===//
// Handlers. Each refuses a model that has inputs or an objective already.
//===----------------------------------------------------------------------===//

def Condition : PPL_Pass<"condition"> {
  let summary = "Observe sites at entries of the data";
  let description = [{
    Each sample site that is named becomes observed, even if it was so already, and a deterministic
    site takes the new value. The entry has the site's name unless a key is given, and must have the
    site's shape.
  }];
  let options = [PPL_Names<"sites", "The sites">,
                 Option<"skipMissing", "skip-missing", "bool", "false",
                        "In every observed site, mask each event that holds a NaN">, PPL_Strict<"a name that would have no effect">];
}

def Replay : PPL_Pass<"replay"> {
  let summary = "Give latent sites and params values from the data";
  let description = [{
    A replayed site is still scored, but is no longer a coordinate. Observed sites are left alone.

    With `guide`, the sites of another program come first, and their log density is subtracted.
    Each latent site of the model takes the value of the guide's site of its name, and each param is
    shared. A site of the model whose name is taken becomes `model/NAME`. The log density is then
    the ELBO of one draw from the guide.
  }];
  let options = [PPL_Names<"sites", "The latent sites">, PPL_Names<"params", "The params">,
                 Option<"guide", "guide", "std::string", "", "The file of a program to link">,
                 PPL_Strict<"a name that would have no effect">];
}

def Intervene : PPL_Pass<"intervene"> {
  let summary = "Have the model go on with entries of the data, in the place of some sites' values";
  let description = [{
    Each site stays, and is still scored. The entry has the type of the site's value.
  }];
  let options = [PPL_Names<"sites", "The sites">, PPL_Strict<"a name that would have no effect">];
}

def Substitute : PPL_Pass<"substitute"> {
  let summary = "Give params values from the data";
  let options = [PPL_Names<"params", "The params">, PPL_Strict<"a name that would have no effect">];
}

def Uncondition : PPL_Pass<"uncondition"> {
  let summary = "Make every observed site latent";
  let options = [PPL_Strict<"nothing; every handler has this option">];
}

def Lift : PPL_Pass<"lift"> {
  let summary = "Turn params into latent sites";
  let description = [{
    `prior` is a call with the names of `ppl.dist`, in braces:
    `prior={Independent(base=Normal(loc=m:1, scale=2), dims=1)}`. An argument is a number, a shape in
    brackets, a call, or the key of an entry of the data, with its rank after a colon unless that is 0.
    A draw must have the shape of the param.
  }];
  let options = [Option<"prior", "prior", "std::string", "", "Their distribution">,
                 ListOption<"params", "params", "std::string", "The params; by default, all">,
                 PPL_Strict<"a name that would have no effect">];
}

def Reparam : PPL_Pass<"reparam"> {
  let summary = "Rewrite sites as functions of auxiliary ones";
  let options = [
    ListOption<"sites", "sites", "std::string", "The sites; with auto, by default all that it can">,
    Option<"strategy", "strategy", "std::string", "\"loc-scale\"", "loc-scale, transform or auto">,
    Option<"centered", "centered", "std::string", "", "From 0 to 1; by default, a param NAME_centered">,
    PPL_Strict<"a name that would have no effect">
  ];
}

def Block : PPL_Pass<"block"> {
  let summary = "Take sites out of the model, and leave their values";
  let description = [{
    The options choose as those of the handler do. A hidden param keeps its value, and a hidden latent
    needs one from the data.
  }];
  let options = [
    ListOption<"hide", "hide", "std::string", "Names">,
    ListOption<"expose", "expose", "std::string", "Names">,
    ListOption<"hideTypes", "hide-types", "std::string", "Of observe, param and sample">,
    ListOption<"exposeTypes", "expose-types", "std::string", "Of observe, param and sample">,
    Option<"hideAll", "hide-all", "bool", "true", "Hide what no list names">,
    Option<"exposeAll", "expose-all", "bool", "false", "Needs hide-all=false">,
    PPL_Names<"values", "The hidden latents">, PPL_Strict<"a name that would have no effect">
  ];
}

def Collapse : PPL_Pass<"collapse"> {
  let summary = "Integrate out latents whose priors are conjugate";
  let description = [{
    The latents, and the observed sites that depend on them, become one factor with the name of the
    first. The pairs are those of the handler.
  }];
  let options = [ListOption<"sites", "sites", "std::string", "The latents">,
                 PPL_Strict<"a name that would have no effect">];
}

def ConfigEnumerate : PPL_Pass<"config-enumerate"> {
  let summary = "Mark latent sites with a finite support, to be summed out";
  let options = [ListOption<"sites", "sites", "std::string", "The sites; by default, all such">,
                 PPL_Strict<"a name that would have no effect">];
}

def Shard : PPL_Pass<"shard"> {
  let summary = "Split a model at a plate, into the terms of its rows and the rest";
  let description = [{
    Every axis that must have the plate's size holds rows. The part `rows` has the terms that lie
    along it, for any share of the rows. What it needs of the latents are its own latents `shared N`,
    which add nothing to its density. The part `rest` has all other terms, and gives those values as
    deterministic sites. Both read the number of their rows from the entry `rows of PLATE`.

    The model's log density is that of the rest plus that of each share. It is an error if a row's
    terms depend on another row, on its position, or on the number of rows.
  }];
  let options = [Option<"plate", "plate", "std::string", "", "Its name">,
                 Option<"part", "part", "std::string", "\"rows\"", "rows or rest">];
}

def Scale : PPL_Pass<"scale"> {
  let summary = "Multiply the log density of every site";
  let options = [
    Option<"by", "by", "std::string", "", "A positive number">,
    Option<"input", "input", "std::string", "", "The key of a tensor, which broadcasts against each site">,
    PPL_Strict<"a tensor that adds elements to a site">
  ];
}

def Mask : PPL_Pass<"mask"> {
  let summary = "Drop the log density of every site where a mask is false";
  let options = [
    Option<"keep", "keep", "bool", "true", "False masks everything">,
    Option<"input", "input", "std::string", "", "The key of a tensor, which broadcasts against each site">,
    PPL_Strict<"a tensor that adds elements to a site">
  ];
}

//===----------------------------------------------------------------------===//
// From sites to a function
//===----------------------------------------------------------------------===//

def Specialize : PPL_Pass<"specialize"> {
  let summary = "Fix sizes from the data";
  let description = [{
    Reads the shapes of the entries, and those of their numbers that give sizes, for each of which a
    `ppl.assume` stays. All other numbers remain inputs.

    With `open=all`, only the ranks are fixed, and the sizes that compiled code cannot vary: one that
    was taken as a number, one of 1 that broadcasts, and those of what a scan carries. `open=major`
    also fixes those below 64, unless none is greater. The attribute `ppl.fixed` gives the reasons.
  }];
  let options = [
    ListOption<"files", "data", "std::string", "Data files">,
    Option<"open", "open", "::ppl::ir::OpenLengths", "::ppl::ir::OpenLengths::None",
           "The sizes to leave open: none, major or all", "::ppl::ir::openLengthsValues()">
  ];
}

def DeclareLengths : PPL_Pass<"declare-lengths"> {
  let summary = "Make every open size a polynomial in a few lengths";
  let description = [{
    Sizes that must agree become one. The lengths that are left are integer entries named
    `ppl.length.N`, which a new model `NAME_lengths` computes at bind, after it has checked that the
    data's shapes fit together. The later passes then take open sizes, and tune for those of the
    given data. It comes after `--ppl-specialize=open=all` and `--ppl-expand-densities`.
  }];
  let options = [ListOption<"files", "data", "std::string", "Data files">];
}

def Unconstrain : PPL_Pass<"unconstrain"> {
  let summary = "Make each latent site a function of an unconstrained input";
  let description = [{
    The site is replayed at the image of a `ppl.input` of its name, under the bijection onto its
    support. A factor adds the log Jacobian, which no scale or mask touches. A latent `Delta` takes
    its point, and a discrete latent is an error unless it is marked to `enumerate`.
  }];
  let options = [
    Option<"bijections", "bijections", "bool", "true", "Off, each input is its site's own value">,
    Option<"freeParams", "free-params", "bool", "false", "Make params inputs too, with no Jacobian">,
    Option<"jacobian", "jacobian", "bool", "true", "Add the log Jacobians">
  ];
}

def Roll : PPL_Pass<"roll"> {
  let summary = "Roll steps that were written out back into loops";
  let description = [{
    A run of statements that repeat, but for their constants and for what each step takes from those
    before, becomes a `ppl.scan`, and its inputs become one. Repeated arithmetic becomes work on
    whole arrays, or a `ppl.recurrence`. Steps that `--ppl-enumerate` could not sum as a loop stay
    written out.
  }];
  let options = [Option<"statements", "statements", "bool", "true", "Off, only arithmetic is rolled">];
}

class TransportOption : Option<"function", "function", "::ppl::ir::TransportFunction",
    "::ppl::ir::TransportFunction::Density", "What to write: density, restore or survey",
    "::ppl::ir::transportFunctionValues()">;

def ChooseCoordinates : PPL_Pass<"choose-coordinates"> {
  let summary = "Give latents coordinates that follow their priors and the data";
  let description = [{
    An input whose site has a location or a scale that depends on other latents becomes a function of a new
    input, and a factor adds the Jacobian. So does one that the model scales by a latent, and so does a series.
    Further inputs hold coefficients, which say what the data knows of each element. The density is exact for any
    slopes, and any curvatures that are not negative. The model's attribute `ppl.coordinates` says what was done.

    With `function=restore` the model becomes the map from the new inputs to the old, and its objective is the
    logarithm of the Jacobian. With `function=survey` it becomes the inverse map, followed by the readings that the
    coefficients are fitted to. A model with nothing to rewrite stays as it is.
  }];
  let options = [
    ListOption<"files", "data", "std::string", "Data files">,
    Option<"integrate", "integrate", "bool", "false", "First do what --ppl-integrate-normals does">,
    TransportOption<>
  ];
}

def IntegrateNormals : PPL_Pass<"integrate-normals"> {
  let summary = "Integrate out normal latents that only normal observations depend on";
  let description = [{
    Their inputs are replaced by their conditional mode, and a factor adds the volume round it. That is done for
    effects with few rows each, for linear series, and for a small regression whose design or prior scales depend on
    other latents. A `ppl.assume` holds each fact about indices in the data that the proof rests on.

    With `function=restore` the model becomes the map from the remaining inputs, and from standard normal noise, to
    a draw of the old inputs.
  }];
  let options = [ListOption<"files", "data", "std::string", "Data files">, TransportOption<>];
}

def Enumerate : PPL_Pass<"enumerate"> {
  let summary = "Sum out the sites that are marked to enumerate";
  let description = [{
    Those sites, and the terms that depend on them, become one factor, by plated variable
    elimination. A latent site that depends on them stays, with a flat density.

    A `query` adds an output for each: the `marginals` of its states, along a last axis; its value in
    the most probable assignment, `map`; or in a joint `draw`, which takes further inputs, uniform
    between 0 and 1.
  }];
  let options = [Option<"query", "query", "std::string", "", "marginals, map or draw">];
}

def ExpandDensities : PPL_Pass<"expand-densities"> {
  let summary = "Replace each sample site by a factor and checks";
  let description = [{
    The factor is the family's bare formula, and keeps the site's plates, scales and masks. What the
    family requires of its parameters and its value becomes `ppl.check`s.
  }];
}

def FlattenScans : PPL_Pass<"flatten-scans"> {
  let summary = "Turn each scan into work on whole arrays, and recurrences";
  let description = [{
    Factors and checks gain a first axis, of steps. Only the cycles through a carry stay in a loop.
  }];
}

def SumFactors : PPL_Pass<"sum-factors"> {
  let summary = "Add up the factors into the objective";
  let description = [{
    A term that does not vary along an axis is multiplied by its size rather than summed along it.
  }];
}

//===----------------------------------------------------------------------===//
// On the function
//===----------------------------------------------------------------------===//

def Simplify : PPL_Pass<"simplify"> {
  let summary = "Share equal values, hoist each to the axes it depends on, and apply identities";
  let description = [{
    A matrix product that depends on an input becomes a map and a reduction, so that it can fuse.
  }];
  let options = [
    Option<"reciprocals", "reciprocals", "bool", "false",
           "Multiply by reciprocals that can be hoisted. Use it only after differentiation">,
    Option<"sweeps", "sweeps", "bool", "false",
           "Give chains, recurrences and small matrices in loops their fastest forms. Use it only after differentiation">,
    Option<"counts", "counts", "bool", "true",
           "Turn a sum over gathered rows into one over their table, weighted by counts">
  ];
}

def ShareSteps : PPL_Pass<"share-steps"> {
  let summary = "Make the values of a step that are computed again outside its loop outputs of it";
  let description = [{
    Each is then computed once, and differentiated once. One that costs less to compute than to
    store stays outside.
  }];
}

def FoldData : PPL_Pass<"fold-data"> {
  let summary = "Remove the selects that the data does not need";
  let description = [{
    A long condition that the data makes the same throughout becomes a literal, and equal ones become one.
    A select moves before a product with finite data. The guard of a gradient goes if the data has no zero or
    infinity that needs it. A trial whose outcome is 0 or 1 takes one logarithm in place of two. A `ppl.assume`
    holds each such fact.
  }];
  let options = [ListOption<"files", "data", "std::string", "Data files">];
}

def ReduceData : PPL_Pass<"reduce-data"> {
  let summary = "Drop, merge and arrange the rows of long sums, as the data allows";
  let description = [{
    Masked rows are dropped, equal rows merge into counts, and squared affine residuals become a
    quadratic form or the statistics of groups. The rest are parted by the branches that they take, and ordered
    by group or laid on a grid. A masked grid is cut into bands, or becomes a list of its cells. All that
    is work on data alone. A `ppl.assume` holds each fact that a rewrite rests on, such as the number of
    distinct rows, and the model's attribute `ppl.rewrites` says what was done. A check on inputs may
    become a scalar.
  }];
  let options = [
    ListOption<"files", "data", "std::string", "Data files">,
    Option<"shrink", "shrink", "bool", "true", "Off, every row that no mask hides is still visited">
  ];
}

def Differentiate : PPL_Pass<"differentiate"> {
  let summary = "Add the gradient of the objective by each input as an output";
  let description = [{
    With `hessian`, each of those inputs gets a further one, `NAME.direction`, after all the others. The outputs
    are then the forward derivative of the gradient in that direction. It passes through `ppl.detach`, so it is
    what differences of the gradient would give.

    With `plain`, an element that a mask, an index or the end of a loop leaves unused gets an adjoint of zero, and
    no further care. The gradient is then NaN if a slope there is not finite, and otherwise the same.
    Powers, quotients and picks from short rows also take forms that share more work with their slopes.
    Short chains in a batch, and running sums of exponentials, are taken in linear space. The gradient is NaN where that underflows.
  }];
  let options = [
    ListOption<"wrt", "wrt", "std::string", "The inputs; by default, every real one">,
    Option<"hessian", "hessian", "bool", "false", "Give the Hessian times a direction in place of the gradient">,
    Option<"plain", "plain", "bool", "false", "Keep no masks of the elements that count">
  ];
}

def Guard : PPL_Pass<"guard"> {
  let summary = "Keep every index in bounds, and fold run-time checks into the objective";
  let description = [{
    An index from the data gets a `ppl.check`. One that depends on an input is replaced by zero where
    it is invalid. The objective becomes -inf if that happens, or if any check that depends on an
    input fails. Integers that may overflow are computed in reals too. A cast or a comparison takes those
    where the integer does not fit, and for any other use that is a failure.
  }];
  let options = [
    Option<"report", "report", "bool", "false", "Add a last output, the number of failures">
  ];
}

def SplitData : PPL_Pass<"split-data"> {
  let summary = "Move the work that depends on data alone to a model that runs at bind";
  let description = [{
    The outputs of the new `at_bind` model are the data of what is left. Views stay behind, since
    they cost nothing there.
  }];
}
