BPartitionedCall:2J0ý¾"¼¢1½¨ªV¾½•¾eëM>òŒ4<ðÇó¾W.u>³F²¾
¶ñ¾W?:,Æ>