#pragma once

#include "graph/core/builder.hpp"

namespace infermeter {

// The image classifiers take 3x224x224 and give 1,000 logits. As in an exported model, a batch
// normalisation that follows a convolution is folded into it.

void build_mobilenet_v2(GraphBuilder& builder);  // Sandler et al., 2018
void build_resnet18(GraphBuilder& builder);      // He et al., 2015
void build_resnet50(GraphBuilder& builder);      // the same, with the stride on the 3x3 convolution
void build_densenet121(GraphBuilder& builder);   // Huang et al., 2016

/// Two classes from one channel of 32x32, as for frames of CAN packets.
void build_densenet121_can(GraphBuilder& builder);
/// The recurrent detector of examples/can_ids: `x` and `state` give `logits` and `state_out`.
void build_onenet(GraphBuilder& builder);

/// A BERT encoder (Devlin et al., 2018) of 6 layers, 384 wide, on 128 tokens.
void build_bert(GraphBuilder& b);

}  // namespace infermeter
