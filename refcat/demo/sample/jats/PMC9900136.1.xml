<!DOCTYPE article PUBLIC "-//NLM//DTD JATS (Z39.96) Journal Archiving and Interchange DTD v1.3 20210610//EN" "JATS-archivearticle1-3.dtd">
<article xmlns:xlink="http://www.w3.org/1999/xlink" article-type="research-article">
<front>
  <journal-meta>
    <journal-id journal-id-type="nlm-ta">Estuary Health Lett</journal-id>
    <journal-title-group><journal-title>Estuary Health Letters</journal-title></journal-title-group>
    <issn pub-type="ppub">5555-0046</issn>
  </journal-meta>
  <article-meta>
    <article-id pub-id-type="pmcid">PMC9900136</article-id>
    <article-id pub-id-type="pmid">99000136</article-id>
    <article-id pub-id-type="doi">10.5555/ehl.2022.620</article-id>
    <title-group><article-title>Marine heatwaves and wound infections in coastal clinics</article-title></title-group>
    <contrib-group>
      <contrib contrib-type="author"><name><surname>Amrel</surname><given-names>Tilde</given-names></name></contrib>
      <contrib contrib-type="author"><name><surname>Cale</surname><given-names>Edda</given-names></name></contrib>
    </contrib-group>
    <pub-date pub-type="ppub"><month>11</month><year>2022</year></pub-date>
    <volume>43</volume><fpage>620</fpage><lpage>633</lpage>
  </article-meta>
</front>
<body><p>Infections followed the warmest weeks <xref ref-type="bibr" rid="r1">&lsqb;1&ndash;3&rsqb;</xref>.</p></body>
<back>
  <ref-list>
    <ref id="r1"><element-citation publication-type="journal">
      <person-group person-group-type="author"><name><surname>Bosk</surname><given-names>R</given-names></name><name><surname>Cale</surname><given-names>E</given-names></name></person-group>
      <article-title>Antibiotic resistance in oysters farmed near sewage outfalls</article-title>
      <source>Estuary Health Lett</source><year>2008</year><volume>29</volume><fpage>168</fpage><lpage>182</lpage>
      <pub-id pub-id-type="pmid">99000121</pub-id>
    </element-citation></ref>
    <ref id="r2"><mixed-citation publication-type="journal"><string-name><surname>Rell</surname> <given-names>S</given-names></string-name> (<year>1990</year>) Simulations of merging river plumes. I. The model. <source>J Coast Tides</source> <volume>40</volume>: <fpage>92</fpage>&ndash;<lpage>101</lpage>.</mixed-citation></ref>
    <ref id="r3"><mixed-citation publication-type="data">Okabe Y (2021) Daily water temperatures of the Inner Sea, version 1. <ext-link ext-link-type="uri" xlink:href="https://doi.org/10.5555/tidedata.101">Tide Data Archive</ext-link>.</mixed-citation></ref>
  </ref-list>
</back>
</article>
